// SPDX-License-Identifier: MIT
import java.io.File;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.zip.Deflater;
import sun.misc.Unsafe;

/** The program of jvm.sh. It works once the FIFO "result" has a reader, then every thread sleeps. */
public class Deflate {
    static final int THREADS = 256, BUFFERS_PER_THREAD = 1500;
    static final byte[] BODY = "{\"user\":12345,\"path\":\"/index\"}".repeat(64).getBytes();
    static final CountDownLatch go = new CountDownLatch(1), done = new CountDownLatch(THREADS);
    /** Threads meet before their last frees, so that the peak does not depend on scheduling. */
    static final CountDownLatch worked = new CountDownLatch(THREADS);
    /** Frees a direct buffer without waiting for the collector, as Netty does. */
    static Unsafe unsafe;

    static void work(Random random) {
        var ring = new ByteBuffer[16];
        try {
            go.await();
            for (int n = 0; n < BUFFERS_PER_THREAD; n++) {
                int i = random.nextInt(ring.length);
                if (ring[i] != null)
                    unsafe.invokeCleaner(ring[i]);
                ring[i] = ByteBuffer.allocateDirect(4096 + random.nextInt(4096 << random.nextInt(7)));
                var deflater = new Deflater(1);
                deflater.setInput(BODY);
                deflater.finish();
                deflater.deflate(ring[i]);
                deflater.end();
            }
            worked.countDown();
            worked.await();
            for (var buffer : ring)
                if (buffer != null)
                    unsafe.invokeCleaner(buffer);
            done.countDown();
            Thread.sleep(Long.MAX_VALUE);
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    public static void main(String[] arguments) throws Exception {
        var field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        for (int seed = 0; seed < THREADS; seed++) {
            var random = new Random(seed);
            new Thread(() -> work(random)).start();
        }
        new File("started").createNewFile();
        try (var result = new PrintStream("result")) {
            go.countDown();
            done.await();
            result.println(THREADS * BUFFERS_PER_THREAD);
        }
    }
}
