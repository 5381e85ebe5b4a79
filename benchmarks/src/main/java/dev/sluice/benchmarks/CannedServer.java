package dev.sluice.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http2.Http2FrameCodecBuilder;
import io.netty.handler.codec.http2.Http2MultiplexHandler;
import io.netty.handler.codec.http2.Http2Settings;
import io.netty.handler.codec.http2.Http2StreamFrameToHttpObjectCodec;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.util.ResourceLeakDetector;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.KeyStore;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import javax.net.ssl.KeyManagerFactory;

/**
 * Answers {@code /ROUTE/v1/...} with bytes made once, and parses no body. It runs on one thread, so
 * it never takes more than one core from a contender.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A failed write shows as the contender's failure.
final class CannedServer {
  static final String PASSWORD = "loopback";

  private record Route(Queue<ByteBuf> bodies, long leastBytes) {}

  private final EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
  private final Map<String, Route> routes = new HashMap<>();

  /** HTTP/1.1 in the clear. */
  final String plain;

  /** TLS, with HTTP/2 and nothing to fall back to. */
  final String secure;

  CannedServer() throws Exception {
    ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
    SslContext tls = tls();
    plain = listen("http", channel -> List.of(new HttpServerCodec(), new Responder()));
    ChannelHandler eachStream =
        handlers(stream -> List.of(new Http2StreamFrameToHttpObjectCodec(true), new Responder()));
    Http2Settings settings = new Http2Settings().initialWindowSize(4 << 20);
    secure =
        listen(
            "https",
            channel ->
                List.of(
                    tls.newHandler(channel.alloc()),
                    Http2FrameCodecBuilder.forServer().initialSettings(settings).build(),
                    new Http2MultiplexHandler(eachStream),
                    new Responder()));
  }

  private String listen(String scheme, Function<Channel, List<ChannelHandler>> pipeline) {
    ServerBootstrap server =
        new ServerBootstrap()
            .group(loop)
            .channel(NioServerSocketChannel.class)
            .option(ChannelOption.SO_BACKLOG, 4096)
            .childOption(ChannelOption.TCP_NODELAY, true)
            .childHandler(handlers(pipeline));
    Channel bound =
        server.bind(InetAddress.getLoopbackAddress(), 0).syncUninterruptibly().channel();
    return scheme + "://127.0.0.1:" + ((InetSocketAddress) bound.localAddress()).getPort();
  }

  private static ChannelHandler handlers(Function<Channel, List<ChannelHandler>> pipeline) {
    return new ChannelInitializer<>() {
      @Override
      protected void initChannel(Channel channel) {
        pipeline.apply(channel).forEach(channel.pipeline()::addLast);
      }
    };
  }

  private static SslContext tls() throws Exception {
    char[] password = PASSWORD.toCharArray();
    KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
    keys.init(KeyStore.getInstance(Launcher.CERTIFICATE.toFile(), password), password);
    return SslContextBuilder.forServer(keys)
        .applicationProtocolConfig(
            new ApplicationProtocolConfig(
                ApplicationProtocolConfig.Protocol.ALPN,
                ApplicationProtocolConfig.SelectorFailureBehavior.FATAL_ALERT,
                ApplicationProtocolConfig.SelectedListenerFailureBehavior.FATAL_ALERT,
                "h2"))
        .build();
  }

  private static Route route(String name) {
    Queue<ByteBuf> bodies = new ArrayDeque<>();
    for (String body : Replies.of(name)) {
      bodies.add(Unpooled.directBuffer().writeBytes(body.getBytes(UTF_8)));
    }
    return new Route(bodies, name.endsWith("large") ? Replies.textBytes(Script.named(name)) : 1);
  }

  private final class Responder extends SimpleChannelInboundHandler<HttpObject> {
    private String name = "";
    private long bytes;

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject part) {
      if (part instanceof HttpRequest request) {
        name = request.uri().substring(1, request.uri().indexOf('/', 1));
        bytes = 0;
      }
      if (part instanceof HttpContent content) {
        bytes += content.content().readableBytes();
      }
      if (part instanceof LastHttpContent) {
        Object response = respond(routes.computeIfAbsent(name, CannedServer::route));
        if (name.equals("slow")) {
          context.executor().schedule(() -> context.writeAndFlush(response), 1, TimeUnit.SECONDS);
        } else {
          context.writeAndFlush(response);
        }
      }
    }

    private Object respond(Route route) {
      ByteBuf body = route.bodies().remove();
      route.bodies().add(body);
      var status =
          bytes < route.leastBytes() ? HttpResponseStatus.BAD_REQUEST : HttpResponseStatus.OK;
      var response =
          new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status, body.retainedDuplicate());
      response
          .headers()
          .set("content-type", name.endsWith("stream") ? "text/event-stream" : "application/json")
          .setInt("content-length", body.readableBytes())
          .set("x-request-id", "req_7f3c2a9e41d84b6c9a05e1f2d3c4b5a6")
          .set("openai-processing-ms", name.equals("slow") ? "1000" : "0")
          .set("x-ratelimit-limit-requests", "1000000000")
          .set("x-ratelimit-remaining-requests", "999999999")
          .set("x-ratelimit-reset-requests", "0s")
          .set("x-ratelimit-limit-tokens", "1000000000000")
          .set("x-ratelimit-remaining-tokens", 1_000_000_000_000L - bytes / 4)
          .set("x-ratelimit-reset-tokens", "0s");
      return response;
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
      // Contenders exit without closing their connections.
      context.close();
    }
  }
}
