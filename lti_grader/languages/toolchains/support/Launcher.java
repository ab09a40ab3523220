package lti;

import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/** Starts every Java program. marking/compiled/protocol.py says what it reads and writes. */
public final class Launcher {
    private static final String TRIAL = System.getenv("LTI_TRIAL"), SEED = System.getenv("LTI_SEED");
    private static final Random CHANCE = SEED == null ? new Random() : new Random(Long.parseLong(SEED));
    private static PrintStream screen;
    private static boolean hasValue, isSeedUsed;

    /** Its arguments are the class that has main, and the one that has the calls. */
    public static void main(String[] arguments) throws IOException {
        connect();
        String call = System.getenv("LTI_CALL");
        if (call != null) ClassLoader.getSystemClassLoader().setDefaultAssertionStatus(true);
        try {
            Class<?> program = Class.forName(arguments[call == null ? 0 : 1]);
            if (call == null) {
                start(program);
                return;
            }
            Method method = program.getDeclaredMethod("ltiCall" + call);
            method.setAccessible(true);
            record("imported");
            method.invoke(null);
            if (!hasValue) record("value\nNone");
        } catch (ClassNotFoundException | NoSuchMethodException error) {
            record("error\nNoMain\n\n");
            System.exit(1);
        } catch (Throwable error) {
            report(error);
            System.exit(1);
        }
    }

    private static void start(Class<?> program) throws ReflectiveOperationException {
        Method main;
        try {
            main = program.getDeclaredMethod("main", String[].class);
        } catch (NoSuchMethodException error) {
            main = program.getMethod("main", String[].class);
        }
        if (!Modifier.isStatic(main.getModifiers())) throw new NoSuchMethodException();
        main.setAccessible(true);
        main.invoke(null, (Object) new String[0]);
    }

    private static void connect() throws IOException {
        OutputStream output = new FileOutputStream(FileDescriptor.out);
        screen = new PrintStream(TRIAL == null ? new BufferedOutputStream(output) : output, false, "UTF-8") {
            @Override
            public void close() {
                flush();
            }
        };
        System.setOut(screen);
        if (TRIAL != null) System.setErr(screen);
        if (TRIAL != null || System.getenv("LTI_PLAIN_INPUT") == null) {
            System.setIn(new Keyboard(System.in.readAllBytes()));
        }
        Runtime.getRuntime().addShutdownHook(new Thread() {
            @Override
            public void run() {
                screen.flush();
            }
        });
    }

    private static void record(String text) {
        screen.print("\ufdd6" + text + "\ufdd7");
        screen.flush();
    }

    private static void report(Throwable error) {
        while (error.getCause() != null
                && (error instanceof InvocationTargetException || error instanceof ExceptionInInitializerError)) {
            error = error.getCause();
        }
        StringBuilder text = new StringBuilder("error\n");
        for (Class<?> kind = error.getClass(); kind != Object.class; kind = kind.getSuperclass()) {
            text.append(kind.getSimpleName()).append(' ');
        }
        text.append('\n').append(error.getMessage() == null ? "" : error.getMessage().replace('\n', ' '));
        int frames = 0;
        for (StackTraceElement frame : error.getStackTrace()) {
            if (frame.getModuleName() == null && frames++ < 20) {
                text.append('\n').append(frame.getFileName()).append(':').append(frame.getLineNumber());
            }
        }
        record(text.toString());
    }

    /** In place of Math.random(). */
    public static double random() {
        return CHANCE.nextDouble();
    }

    /** For each new Random(). The first is the run's own seed. */
    public static long seed() {
        boolean isFirst = SEED != null && !isSeedUsed;
        isSeedUsed = true;
        return isFirst ? Long.parseLong(SEED) : CHANCE.nextLong();
    }

    /** Reports the value of a test's call. */
    public static void show(Object value) {
        hasValue = true;
        record("value\n" + literal(value));
    }

    private static String literal(Object value) {
        if (value instanceof Double || value instanceof Float) {
            return value.toString().replace("Infinity", "inf").replace("NaN", "nan");
        }
        if (value == null || value instanceof Boolean || value instanceof Number) return String.valueOf(value);
        if (value instanceof CharSequence || value instanceof Character) return quoted(value.toString());
        List<String> items = new ArrayList<>();
        if (value instanceof Map) {
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                items.add(literal(entry.getKey()) + ": " + literal(entry.getValue()));
            }
            return "{" + String.join(", ", items) + "}";
        }
        if (value instanceof Collection) {
            for (Object item : (Collection<?>) value) items.add(literal(item));
            // Which kind of set holds them must not matter.
            if (value instanceof Set) items.sort(null);
        } else if (value.getClass().isArray()) {
            for (int at = 0; at < Array.getLength(value); at++) items.add(literal(Array.get(value, at)));
        } else {
            String address = value.getClass().getName() + "@";
            return "<" + value.getClass().getSimpleName() + " " + value.toString().replace(address, "at 0x") + ">";
        }
        return "[" + String.join(", ", items) + "]";
    }

    private static String quoted(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            if (c == '"' || c == '\\') quoted.append('\\').append(c);
            else if (c == '\n') quoted.append("\\n");
            else if (c < ' ') quoted.append(String.format("\\x%02x", (int) c));
            else quoted.append(c);
        }
        return quoted.append('"').toString();
    }

    /** Gives a test's input a word at a time, so that each prompt is followed by a read, and a trial's by lines. */
    private static final class Keyboard extends InputStream {
        private final byte[] typed;
        private int next, end, marksLeft = 2000;

        Keyboard(byte[] typed) {
            this.typed = typed;
        }

        private void typeMore() {
            boolean byWords = TRIAL == null && marksLeft > 0;
            if (end == typed.length && "open".equals(TRIAL)) {
                record("waiting");
                Runtime.getRuntime().halt(0);
            }
            while (end < typed.length && typed[end++] != '\n') {
                if (byWords && end < typed.length && typed[end - 1] == ' ' && typed[end] > ' ') break;
            }
            if (TRIAL != null) {
                screen.print('\ufdd2');
                screen.write(typed, next, end - next);
                screen.print('\ufdd3');
            } else if (byWords) {
                marksLeft--;
                screen.print("\ufdd0\ufdd1");
            }
        }

        @Override
        public int read() {
            if (next == end) typeMore();
            return next == end ? -1 : typed[next++] & 0xff;
        }

        @Override
        public int read(byte[] buffer, int start, int size) {
            if (size == 0) return 0;
            if (next == end) typeMore();
            int count = Math.min(size, end - next);
            System.arraycopy(typed, next, buffer, start, count);
            next += count;
            return count == 0 ? -1 : count;
        }

        @Override
        public int available() {
            return end - next;
        }
    }
}
