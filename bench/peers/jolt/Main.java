import com.bazaarvoice.jolt.Chainr;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.FileWriter;
import java.io.IOException;
import java.io.OutputStream;

/**
 * Main CHAIN RECORDS TIMES: transforms JSON Lines to standard output once the JIT has settled, and
 * appends the CPU seconds of that pass alone to TIMES.
 */
public class Main {
    static final long WARM_UP_NANOS = 5_000_000_000L;
    static final ObjectMapper JSON =
            new ObjectMapper().disable(SerializationFeature.FLUSH_AFTER_WRITE_VALUE);

    static long cpuNanos() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    static void pass(Chainr chain, File records, OutputStream to) throws IOException {
        try (MappingIterator<Object> in = JSON.readerFor(Object.class).readValues(records);
                JsonGenerator out = JSON.createGenerator(to).setRootValueSeparator(null)) {
            while (in.hasNextValue()) {
                JSON.writeValue(out, chain.transform(in.nextValue()));
                out.writeRaw('\n');
            }
        }
    }

    public static void main(String[] args) throws IOException {
        Chainr chain = Chainr.fromSpec(JSON.readValue(new File(args[0]), Object.class));
        File records = new File(args[1]);
        while (cpuNanos() < WARM_UP_NANOS) {
            pass(chain, records, new FileOutputStream("/dev/null"));
        }
        long start = cpuNanos();
        pass(chain, records, new FileOutputStream(FileDescriptor.out));
        try (FileWriter times = new FileWriter(args[2], true)) {
            times.write((cpuNanos() - start) / 1e9 + "\n");
        }
    }
}
