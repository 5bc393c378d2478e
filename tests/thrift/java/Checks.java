import java.util.*;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.*;

/** What the programs here share: a client of whichever Hive is on the class path, definitions, and assertions. */
class Checks {
  interface Work {
    void run() throws Exception;
  }

  /** Hive 2 takes its settings as a HiveConf, and later ones as any Configuration. */
  static IMetaStoreClient connect(String uri) throws Exception {
    Class<?> client = Class.forName("org.apache.hadoop.hive.metastore.HiveMetaStoreClient");
    Class<?> type = Arrays.stream(client.getConstructors())
        .filter(constructor -> constructor.getParameterCount() == 1).findFirst().get().getParameterTypes()[0];
    var settings = (org.apache.hadoop.conf.Configuration) type.getConstructor().newInstance();
    settings.set("hive.metastore.uris", uri);
    // Hive 3.1's shuffle of the addresses fails on any Java after 8.
    settings.set("hive.metastore.uri.selection", "SEQUENTIAL");
    return (IMetaStoreClient) client.getConstructor(type).newInstance(settings);
  }

  static void same(Object expected, Object found) {
    if (!Objects.equals(expected, found)) {
      throw new AssertionError("expected " + expected + ", found " + found);
    }
  }

  static void raises(Class<? extends Exception> expected, String words, Work work) {
    try {
      work.run();
    } catch (Exception error) {
      if (error.getClass() == expected && String.valueOf(error.getMessage()).contains(words)) {
        return;
      }
      throw new AssertionError("expected " + expected + " with '" + words + "'", error);
    }
    throw new AssertionError("expected " + expected);
  }

  static Database database(String name) {
    return new Database(name, "a test's", null, new HashMap<>(Map.of("team", "air")));
  }

  /** Each key is "name type". */
  static Table table(String database, String name, String... keys) {
    StorageDescriptor storage = new StorageDescriptor();
    storage.setCols(new ArrayList<>(List.of(new FieldSchema("id", "bigint", "the key"),
        new FieldSchema("name", "string", null))));
    storage.setInputFormat("org.apache.hadoop.mapred.TextInputFormat");
    storage.setOutputFormat("org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat");
    storage.setSerdeInfo(new SerDeInfo("lazy", "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
        Map.of("field.delim", "|")));
    storage.setNumBuckets(4);
    storage.setBucketCols(List.of("id"));
    storage.setSortCols(List.of(new Order("name", 1)));
    storage.setParameters(Map.of("of", "storage"));
    storage.setSkewedInfo(new SkewedInfo(List.of("id"), List.of(List.of("7")), Map.of(List.of("7"), "/seven")));
    storage.setStoredAsSubDirectories(true);
    List<FieldSchema> fields = new ArrayList<>();
    for (String key : keys) {
      fields.add(new FieldSchema(key.split(" ")[0], key.split(" ")[1], null));
    }
    return new Table(name, database, "ada", 0, 5, 9, storage, fields, new HashMap<>(), null, null, "EXTERNAL_TABLE");
  }

  static Partition partition(Table table, String... values) {
    StorageDescriptor storage = table.getSd().deepCopy();
    storage.unsetLocation();
    return new Partition(List.of(values), table.getDbName(), table.getTableName(), 0, 0, storage, new HashMap<>());
  }

  static LockRequest lock(long txn, LockType type, DataOperationType operation, String table, String partition) {
    LockComponent component = new LockComponent(type, LockLevel.TABLE, table.split("\\.")[0]);
    component.setTablename(table.split("\\.")[1]);
    component.setPartitionname(partition);
    component.setOperationType(operation);
    // Named isAcid in Hive 2, and isTransactional after.
    component.setFieldValue(component.fieldForId(7), true);
    LockRequest request = new LockRequest(List.of(component), "ada", "localhost");
    request.setTxnid(txn);
    return request;
  }

  static ColumnStatistics idFigures(Table table, String partition, long low, long high, long nulls) {
    LongColumnStatsData figures = new LongColumnStatsData(nulls, high - low + 1);
    figures.setLowValue(low);
    figures.setHighValue(high);
    ColumnStatisticsDesc subject = new ColumnStatisticsDesc(partition == null, table.getDbName(), table.getTableName());
    subject.setPartName(partition);
    return new ColumnStatistics(subject,
        List.of(new ColumnStatisticsObj("id", "bigint", ColumnStatisticsData.longStats(figures))));
  }

  /** Calls a method whose Hive 4 form takes the name of an engine at its end. */
  @SuppressWarnings("unchecked")
  static <T> T withEngine(IMetaStoreClient client, int version, String name, Object... arguments) throws Exception {
    List<Object> all = new ArrayList<>(List.of(arguments));
    if (version >= 4) {
      all.add("hive");
    }
    Class<?>[] types = all.stream().map(argument -> argument instanceof List ? List.class : String.class)
        .toArray(Class[]::new);
    return (T) IMetaStoreClient.class.getMethod(name, types).invoke(client, all.toArray());
  }
}
