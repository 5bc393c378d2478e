import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import java.util.concurrent.*;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.*;

/** The client of bench/thrift_cycle.py. Answers each line "URI CLIENTS SECONDS" with the cycles a second. */
public final class ThriftCycle extends Checks {
  public static void main(String[] arguments) throws Exception {
    Map<String, List<IMetaStoreClient>> connected = new HashMap<>();
    ExecutorService pool = Executors.newCachedThreadPool();
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      String[] words = line.split(" ");
      List<IMetaStoreClient> clients = connected.computeIfAbsent(words[0], uri -> new ArrayList<>());
      int count = Integer.parseInt(words[1]);
      while (clients.size() < count) {
        clients.add(connect(words[0]));
      }
      long start = System.nanoTime(), end = start + (long) (Double.parseDouble(words[2]) * 1e9), cycles = 0;
      List<Callable<Long>> writers = new ArrayList<>();
      for (IMetaStoreClient client : clients.subList(0, count)) {
        String partition = "writer=" + writers.size();
        writers.add(() -> cycleUntil(end, client, partition));
      }
      for (Future<Long> writer : pool.invokeAll(writers)) {
        cycles += writer.get();
      }
      System.out.println(cycles * 1e9 / (System.nanoTime() - start));
    }
    pool.shutdown();
  }

  private static long cycleUntil(long end, IMetaStoreClient client, String partition) throws Exception {
    long cycles = 0;
    for (; System.nanoTime() < end; cycles++) {
      long txn = client.openTxn("bench");
      LockRequest request = lock(txn, LockType.SHARED_WRITE, DataOperationType.INSERT, "bench.events", partition);
      same(LockState.ACQUIRED, client.lock(request).getState());
      client.commitTxn(txn);
    }
    return cycles;
  }
}
