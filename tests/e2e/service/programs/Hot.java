public class Hot {
  static int hotLoop(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum = sum * 31 + (i ^ sum >> 3);
    return sum;
  }

  public static void main(String[] arguments) throws java.io.IOException {
    int total = 0;
    for (int round = 0; round < 4000; round++) total ^= hotLoop(100000 + round);
    System.out.println(total);
    System.out.println("ready");
    System.in.read();
  }
}
