// SPDX-License-Identifier: GPL-2.0-or-later
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;

/** The benchmark's workload. It takes commands: a number of rounds to time, "start" or "stop". */
public class Orders {
    record Order(String customer, int price) { }

    static long sink;

    static Order makeOrder(int id) {
        return new Order("customer " + id % 97, id * 31 % 101);
    }

    static Map<String, Integer> sumUp() {
        return IntStream.range(0, 500).mapToObj(Orders::makeOrder)
            .collect(Collectors.groupingBy(Order::customer, Collectors.summingInt(Order::price)));
    }

    /** A server has a framework's frames above its own. */
    static int filter(int depth) {
        return depth == 0 ? sumUp().size() : filter(depth - 1) + 1;
    }

    static long time(int rounds) {
        long start = System.nanoTime();

        for (int i = 0; i < rounds; i++)
            sink += filter(20);
        return System.nanoTime() - start;
    }

    public static void main(String[] arguments) throws Exception {
        var commands = new BufferedReader(new InputStreamReader(System.in));
        Recording recording = null;

        for (String command; (command = commands.readLine()) != null;) {
            if (command.equals("start")) {
                recording = new Recording();
                recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(1));
                recording.start();
                System.out.println(0);
            } else if (command.equals("stop")) {
                recording.dump(Path.of("peer.jfr"));
                recording.close();
                System.out.println(RecordingFile.readAllEvents(Path.of("peer.jfr")).size());
            } else {
                System.out.println(time(Integer.parseInt(command)));
            }
        }
    }
}
