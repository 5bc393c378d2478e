import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.txn.TxnStore;
import org.apache.hadoop.hive.metastore.txn.TxnUtils;

/**
 * Hive's half of bench/hive_cycle.py. Answers each line "THREADS SECONDS" with the cycles a second,
 * so that one warm JVM serves the whole run. It calls the TxnStore in process, with no Thrift.
 */
public final class HiveCycle {
  public static void main(String[] arguments) throws Exception {
    Configuration settings = RealHive.settings(arguments[0]);
    // As in a metastore, each thread has a TxnStore, and they share the pool of connections.
    List<TxnStore> stores = new ArrayList<>();
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      int threads = Integer.parseInt(line.split(" ")[0]);
      while (stores.size() < threads) {
        stores.add(TxnUtils.getTxnStore(settings));
      }
      System.out.println(cyclesPerSecond(stores.subList(0, threads), Double.parseDouble(line.split(" ")[1])));
      // The housekeeper's work, which is left out of the time.
      stores.get(0).cleanEmptyAbortedAndCommittedTxns();
    }
  }

  private static double cyclesPerSecond(List<TxnStore> stores, double seconds) throws Exception {
    long start = System.nanoTime();
    List<Callable<Long>> writers = new ArrayList<>();
    for (TxnStore store : stores) {
      String partition = "writer=" + writers.size();
      writers.add(() -> {
        long cycles = 0;
        for (; System.nanoTime() - start < seconds * 1e9; cycles++) {
          cycle(store, partition);
        }
        return cycles;
      });
    }
    ExecutorService pool = Executors.newFixedThreadPool(stores.size());
    try {
      long cycles = 0;
      for (Future<Long> writer : pool.invokeAll(writers)) {
        cycles += writer.get();
      }
      return cycles * 1e9 / (System.nanoTime() - start);
    } finally {
      pool.shutdown();
    }
  }

  private static void cycle(TxnStore store, String partition) throws Exception {
    long txn = store.openTxns(new OpenTxnRequest(1, "bench", "localhost")).getTxn_ids().get(0);
    LockComponent component = new LockComponent(LockType.SHARED_WRITE, LockLevel.PARTITION, "bench");
    component.setTablename("events");
    component.setPartitionname(partition);
    component.setOperationType(DataOperationType.INSERT);
    component.setIsTransactional(true);
    LockRequest request = new LockRequest(List.of(component), "bench", "localhost");
    request.setTxnid(txn);
    if (store.lock(request).getState() != LockState.ACQUIRED) {
      throw new IllegalStateException("the lock on " + partition + " was not granted");
    }
    store.commitTxn(new CommitTxnRequest(txn));
  }
}
