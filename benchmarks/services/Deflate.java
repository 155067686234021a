// SPDX-License-Identifier: MIT
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.LongAdder;
import java.util.zip.Deflater;
import sun.misc.Unsafe;

/** The program of jvm.sh. It prints its rate, and then stays with every thread asleep. */
public class Deflate {
    static final int THREADS = 256, MILLISECONDS = 5000;
    static final byte[] BODY = "{\"user\":12345,\"path\":\"/index\"}".repeat(64).getBytes();
    static final LongAdder operations = new LongAdder();
    static final CountDownLatch go = new CountDownLatch(1), done = new CountDownLatch(THREADS);
    static volatile boolean stop;
    /** Frees a direct buffer without waiting for the collector, as Netty does. */
    static Unsafe unsafe;

    static void work(Random random) {
        var ring = new ByteBuffer[16];
        try {
            go.await();
            while (!stop) {
                int i = random.nextInt(ring.length);
                if (ring[i] != null)
                    unsafe.invokeCleaner(ring[i]);
                ring[i] = ByteBuffer.allocateDirect(4096 + random.nextInt(4096 << random.nextInt(7)));
                var deflater = new Deflater(1);
                deflater.setInput(BODY);
                deflater.finish();
                deflater.deflate(ring[i]);
                deflater.end();
                operations.increment();
            }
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
        long start = System.nanoTime();
        go.countDown();
        Thread.sleep(MILLISECONDS);
        stop = true;
        done.await();
        System.out.println("rate " + (long) (operations.sum() * 1e9 / (System.nanoTime() - start)));
    }
}
