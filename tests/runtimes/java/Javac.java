// SPDX-License-Identifier: GPL-2.0-or-later
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import javax.tools.ToolProvider;
import jdk.jfr.Recording;

/** Runs javac once to warm it up, and then some more times under the flight recorder. */
public class Javac {
    static void compile(String[] options) {
        if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options) != 0)
            throw new IllegalStateException("javac failed");
    }

    public static void main(String[] arguments) throws Exception {
        String[] options = Arrays.copyOfRange(arguments, 1, arguments.length);

        compile(options);
        try (Recording recording = new Recording()) {
            recording.enable("jdk.ExecutionSample").withPeriod(Duration.ofMillis(2));
            recording.start();
            Cue.await("ready");
            for (int i = 0; i < Integer.parseInt(arguments[0]); i++)
                compile(options);
            recording.dump(Path.of("peer.jfr"));
        }
        Cue.await("done");
    }
}
