package dev.sluice.benchmarks;

import java.util.Random;

/** Made-up text, the same in every JVM for the same seed. */
enum Text {
  ENGLISH(
      "The |river |was |high |in |the |spring |of |that |year, |and |a |keeper |who |had |worked"
          + " |at |it |since |1987 |opened |each |gate |by |hand. |She |wrote |to |the |council"
          + " |about |maintenance, |but |no |one |replied |until |water |reached |the |mill's"
          + " |floor.\n|It |is |not |clear |how |much |they |knew; |engineers |called |it"
          + " |\"unforeseeable\" |on |a |later |visit. |We |have |measurements |for |every |day "),
  CODE(
      """
      if (level > limit) {
      |  return Optional.empty();
      |}
      |for (int i = 0; i < n; i++) {
      |\tsum += weights[i] * 0.75;
      |log.warn("gate {} is stuck", id);
      |// Try again.
      |String path = "C:\\\\data\\\\gates.csv";
      |var byName = new HashMap<String, Gate>();
      """),
  CHINESE("春天|河水|上涨，|看守人|打开了|每一道|闸门。|她|写信给|委员会|说明|维修|情况，|但是|没有人|回复。|工程师|后来|测量了|水位|和|流量"),
  MIXED(
      "The |gate |was |open. |Größe |déjà vu |шлюз |открыт. |水位|上涨了。|ゲート |بوابة |🌊 |👍🏽 "
          + "|\"quoted\" |a\\b |\n|\tif (x < 3) {|} |2.75 |— |and |of ");

  private final String pieces;

  Text(String pieces) {
    this.pieces = pieces;
  }

  String[] pieces() {
    return pieces.split("\\|", -1);
  }

  /** Returns whole pieces, in random order, up to about this many characters. */
  String of(int characters, long seed) {
    String[] choices = pieces();
    Random random = new Random(seed);
    StringBuilder text = new StringBuilder();
    while (text.length() < characters) {
      text.append(choices[random.nextInt(choices.length)]);
    }
    return text.toString().strip();
  }
}
