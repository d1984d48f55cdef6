// SPDX-License-Identifier: GPL-2.0-or-later
/** Loads a library from under compiled and interpreted frames. */
public class Scribble {
    static int descend(int depth, String library) {
        if (depth > 0)
            return descend(depth - 1, library) + 1;
        if (library != null)
            System.load(library);
        return 0;
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 2000; i++)
            descend(10, i < 1999 ? null : arguments[0]);
    }
}
