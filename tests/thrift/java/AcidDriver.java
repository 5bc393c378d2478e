import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.common.FileUtils;
import org.apache.hadoop.hive.common.ValidTxnList;
import org.apache.hadoop.hive.common.ValidWriteIdList;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.txn.TxnCommonUtils;
import org.apache.hadoop.hive.ql.io.AcidDirectory;
import org.apache.hadoop.hive.ql.io.AcidUtils;

/** Reads and writes an insert-only table as Hive 4 does. It answers each line of words with one line. */
public final class AcidDriver extends Checks {
  private static IMetaStoreClient client;
  private static final Map<Long, ValidTxnList> snapshots = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    client = connect(arguments[0]);
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      System.out.println(answer(line.split("\t")));
    }
  }

  private static Object answer(String[] words) throws Exception {
    if (words[0].equals("open")) {
      long txn = client.openTxn("ada");
      snapshots.put(txn, client.getValidTxns(txn));
      return txn;
    }
    long txn = Long.parseLong(words[1]);
    switch (words[0]) {
      case "commit" -> client.commitTxn(txn);
      case "abort" -> client.rollbackTxn(txn);
      case "files" -> {
        return String.join("\t", files(txn, words[2]));
      }
      case "directory" -> {
        return directory(txn, words[2], words.length > 3 ? words[3] : null);
      }
      default -> throw new IllegalArgumentException(words[0]);
    }
    return "done";
  }

  private static Table table(String name) throws Exception {
    Table table = client.getTable(name.split("\\.")[0], name.split("\\.")[1]);
    same(true, AcidUtils.isInsertOnlyTable(table.getParameters()));
    return table;
  }

  private static List<String> files(long txn, String name) throws Exception {
    Table table = table(name);
    String txns = snapshots.get(txn).writeToString();
    ValidWriteIdList ids = TxnCommonUtils.createValidReaderWriteIdList(client.getValidWriteIds(List.of(name),
        txns).get(0));
    Configuration settings = new Configuration();
    settings.set(ValidTxnList.VALID_TXNS_KEY, txns);
    List<StorageDescriptor> places = table.getPartitionKeys().isEmpty() ? List.of(table.getSd())
        : client.listPartitions(table.getDbName(), table.getTableName(),
            (short) -1).stream().map(Partition::getSd).toList();
    List<String> files = new ArrayList<>();
    for (StorageDescriptor place : places) {
      Path root = new Path(place.getLocation());
      AcidDirectory state = AcidUtils.getAcidState(root.getFileSystem(settings), root, settings, ids, null, false);
      List<Path> chosen = new ArrayList<>();
      Optional.ofNullable(state.getBaseDirectory()).ifPresent(chosen::add);
      state.getCurrentDirectories().forEach(delta -> chosen.add(delta.getPath()));
      state.getOriginalFiles().forEach(file -> chosen.add(file.getFileStatus().getPath()));
      for (Path path : chosen) {
        for (FileStatus file : root.getFileSystem(settings).listStatus(path, FileUtils.HIDDEN_FILES_PATH_FILTER)) {
          files.add(file.getPath().toUri().getPath());
        }
      }
    }
    return files;
  }

  /** Takes an insert's lock and write id, and adds its partition, as Hive does. */
  private static String directory(long txn, String name, String value) throws Exception {
    Table table = table(name);
    String partition = value == null ? null : table.getPartitionKeys().get(0).getName() + "=" + value;
    same(LockState.ACQUIRED, client.lock(lock(txn, LockType.SHARED_READ, DataOperationType.INSERT, name, partition))
        .getState());
    long id = client.allocateTableWriteId(txn, table.getDbName(), table.getTableName());
    StorageDescriptor place = value == null ? table.getSd() : client.add_partition(partition(table, value)).getSd();
    return new Path(place.getLocation(), AcidUtils.deltaSubdir(id, id, 0)).toUri().getPath();
  }
}
