package dev.sluice.bulk;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;

/**
 * Collects result lines in any order, and publishes them in input order by an atomic rename.
 *
 * <p>The journal keeps the digest of what was published, which tells this run's own output from a
 * file that must not be replaced.
 */
final class Output implements AutoCloseable {
  private final Path file;
  private final Path partial;

  /** Named after the journal, whose lock guards it. What a crash leaves, the next run replaces. */
  private final Path draft;

  private final Journal journal;
  private final boolean overwrite;
  private final FileChannel scratch;
  private long[] offsets = new long[1024];
  private int[] lengths = new int[1024];
  private long size;

  Output(Path file, Journal journal, boolean overwrite) throws IOException {
    this.file = file;
    this.journal = journal;
    this.overwrite = overwrite;
    partial = beside(file, ".partial");
    draft = beside(journal.file, "-draft");
    requireOurs(file);
    requireOurs(partial);
    Path lines = Files.createTempFile(file.toAbsolutePath().getParent(), ".sluice-", ".tmp");
    scratch =
        FileChannel.open(
            lines,
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE);
  }

  static Path beside(Path file, String suffix) {
    return file.resolveSibling(file.getFileName() + suffix);
  }

  static InputException notOurs(Path file) {
    return new InputException(
        file
            + " exists and is not what this job last wrote. Choose another output, or replace it with --overwrite.");
  }

  synchronized void put(int position, String line) throws IOException {
    if (position >= offsets.length) {
      offsets = Arrays.copyOf(offsets, position + position / 2);
      lengths = Arrays.copyOf(lengths, offsets.length);
    }
    ByteBuffer bytes = ByteBuffer.wrap(line.getBytes(UTF_8));
    while (bytes.hasRemaining()) {
      scratch.write(bytes, size + bytes.position());
    }
    offsets[position] = size;
    lengths[position] = bytes.limit();
    size += bytes.limit();
  }

  /** Writes the output if it is whole, and otherwise the finished rows beside it. */
  synchronized Path publish(String header, boolean whole) throws IOException {
    Path target = whole ? file : partial;
    requireOurs(target);
    Files.deleteIfExists(draft);
    Files.createFile(draft, Journal.ownerOnly(draft));
    try (FileChannel channel = FileChannel.open(draft, StandardOpenOption.WRITE)) {
      MessageDigest digest = Journal.sha256();
      OutputStream out =
          new BufferedOutputStream(
              new DigestOutputStream(Channels.newOutputStream(channel), digest), 1 << 16);
      out.write(header.getBytes(UTF_8));
      for (int row = 0; row < offsets.length; row++) {
        ByteBuffer line = ByteBuffer.allocate(lengths[row]);
        while (line.hasRemaining()) {
          if (scratch.read(line, offsets[row] + line.position()) < 0) {
            throw new IOException("A temporary file was cut short");
          }
        }
        out.write(line.array());
      }
      out.flush();
      channel.force(false);
      journal.fact(name(digest), target.getFileName().toString());
      Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(draft);
    }
    if (whole && isOurs(partial)) {
      Files.deleteIfExists(partial);
    }
    return target;
  }

  private void requireOurs(Path target) throws IOException {
    if (!overwrite && !isOurs(target)) {
      throw notOurs(target);
    }
  }

  private boolean isOurs(Path target) throws IOException {
    return !Files.exists(target)
        || Files.size(target) == 0
        || journal.fact(nameOf(target)) != null
        || (journal.file.equals(journalOf(file, false)) && wasSimulated(file, target));
  }

  static Path journalOf(Path output, boolean simulated) {
    return beside(output, simulated ? ".simulated.journal" : ".journal");
  }

  /** What a simulated run of this output wrote cost nothing, so a real run may replace it. */
  static boolean wasSimulated(Path output, Path target) throws IOException {
    try (Journal simulated = Journal.open(journalOf(output, true), false)) {
      return simulated.fact(nameOf(target)) != null;
    }
  }

  private static String nameOf(Path target) throws IOException {
    MessageDigest digest = Journal.sha256();
    Files.copy(target, new DigestOutputStream(OutputStream.nullOutputStream(), digest));
    return name(digest);
  }

  private static String name(MessageDigest digest) {
    return "output " + HexFormat.of().formatHex(digest.digest());
  }

  @Override
  public void close() throws IOException {
    scratch.close();
  }
}
