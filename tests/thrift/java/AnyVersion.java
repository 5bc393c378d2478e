import java.util.*;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.TableType;
import org.apache.hadoop.hive.metastore.api.*;

/** What the clients of Hive 2, 3 and 4 can all do. The arguments are the server's URI and the major version. */
public final class AnyVersion extends Checks {
  private static IMetaStoreClient client;
  private static int version;

  public static void main(String[] arguments) throws Exception {
    client = connect(arguments[0]);
    version = Integer.parseInt(arguments[1]);
    databases();
    tables();
    partitions();
    statistics();
    transactions();
    locks();
    compactions();
    raises(InvalidOperationException.class, "not empty", () -> client.dropDatabase("air"));
    client.dropDatabase("air", true, false, true);
    same(List.of("default"), client.getAllDatabases());
    client.close();
  }

  private static void databases() throws Exception {
    client.createDatabase(database("Air"));
    raises(AlreadyExistsException.class, "air", () -> client.createDatabase(database("air")));
    raises(NoSuchObjectException.class, "sea", () -> client.getDatabase("sea"));
    same(List.of("air", "default"), client.getAllDatabases());
    same(List.of("air"), client.getDatabases("a*|z*"));
    Database air = client.getDatabase("air");
    same("a test's", air.getDescription());
    air.putToParameters("team", "ground");
    client.alterDatabase("air", air);
    same(air, client.getDatabase("air"));
    client.dropDatabase("sea", true, true);
  }

  private static void tables() throws Exception {
    Table given = table("air", "plain");
    client.createTable(given);
    raises(AlreadyExistsException.class, "air.plain", () -> client.createTable(given));
    raises(NoSuchObjectException.class, "air.other", () -> client.getTable("air", "other"));
    same(false, client.tableExists("air", "no/such"));
    Table read = client.getTable("AIR", "Plain");
    same(client.getDatabase("air").getLocationUri() + "/plain", read.getSd().getLocation());
    given.getSd().setLocation(read.getSd().getLocation());
    same(given.getSd(), read.getSd());
    same(List.of("ada", 5, 9), List.of(read.getOwner(), read.getLastAccessTime(), read.getRetention()));

    read.putToParameters("metadata_location", "v1");
    client.alter_table("air", "plain", read);
    same(read, client.getTable("air", "plain"));
    var expecting = new EnvironmentContext(Map.of("expected_parameter_key", "metadata_location",
        "expected_parameter_value", "v1"));
    read.putToParameters("metadata_location", "v2");
    client.alter_table_with_environmentContext("air", "plain", read, expecting);
    raises(MetaException.class, "The table has been modified. The parameter value for key 'metadata_location' is",
        () -> client.alter_table_with_environmentContext("air", "plain", read, expecting));

    client.createTable(table("air", "spare"));
    read.setTableName("spare");
    raises(InvalidOperationException.class, "new table air.spare already exists",
        () -> client.alter_table("air", "plain", read));
    read.setTableName("planes");
    client.alter_table("air", "plain", read);
    same(List.of("planes", "spare"), client.getAllTables("air"));
    same(List.of("planes"), client.getTables("air", "pl*"));
    same(List.of(), client.getTables("air", "*", TableType.VIRTUAL_VIEW));
    same(List.of("planes"), client.listTableNamesByFilter("air",
        "hive_filter_field_params__metadata_location = \"v2\"", (short) -1));
    same(2, client.getTableMeta("a*", "*", List.of("EXTERNAL_TABLE")).size());
    same(1, client.getTableObjectsByName("air", List.of("spare", "gone")).size());
    same(given.getSd().getCols(), client.getFields("air", "spare"));
    client.dropTable("air", "spare");
    same(false, client.tableExists("air", "spare"));
  }

  private static void partitions() throws Exception {
    Table table = table("air", "flights", "month int", "origin string");
    client.createTable(table);
    client.add_partition(partition(table, "1", "JFK"));
    same(2, client.add_partitions(Arrays.asList(partition(table, "2", "a/b"), partition(table, "10", "JFK"))));
    raises(AlreadyExistsException.class, "month=1",
        () -> client.add_partitions(Arrays.asList(partition(table, "3", "EWR"), partition(table, "1", "JFK"))));
    same(1, client.add_partitions(Arrays.asList(partition(table, "1", "JFK"), partition(table, "1", "EWR")), true,
        true).size());
    same(List.of("month=1/origin=EWR", "month=1/origin=JFK", "month=10/origin=JFK", "month=2/origin=a%2Fb"),
        client.listPartitionNames("air", "flights", (short) -1));
    same(List.of("month=1/origin=JFK", "month=10/origin=JFK"),
        client.listPartitionNames("air", "flights", List.of("", "JFK"), (short) -1));
    same(2, client.listPartitions("air", "flights", List.of("1"), (short) -1).size());
    same(3, client.listPartitions("air", "flights", (short) 3).size());
    same(List.of("10", "JFK"), client.listPartitionsByFilter("air", "flights", "month > 2 and origin like \"J.*\"",
        (short) -1).get(0).getValues());
    same(2, client.getNumPartitionsByFilter("air", "flights", "month >= 2"));
    raises(MetaException.class, "not a partition key",
        () -> client.listPartitionsByFilter("air", "flights", "id = 1", (short) -1));
    raises(NoSuchObjectException.class, "", () -> client.getPartition("air", "flights", List.of("3", "EWR")));
    raises(IMetaStoreClient.IncompatibleMetastoreException.class, "",
        () -> client.listPartitionsByExpr("air", "flights", new byte[] {1}, null, (short) -1, new ArrayList<>()));

    Partition read = client.getPartition("air", "flights", List.of("2", "a/b"));
    same(client.getTable("air", "flights").getSd().getLocation() + "/month=2/origin=a%2Fb", read.getSd().getLocation());
    read.putToParameters("note", "late");
    client.alter_partition("air", "flights", read);
    same(List.of(read), client.getPartitionsByNames("air", "flights",
        List.of("month=2/origin=a%2Fb", "month=9/origin=X")));
    read.setValues(List.of("2", "LGA"));
    client.renamePartition("air", "flights", List.of("2", "a/b"), read);
    same("late", client.getPartition("air", "flights", "month=2/origin=LGA").getParameters().get("note"));
    client.dropPartition("air", "flights", List.of("2", "LGA"), true);
    client.dropPartition("air", "flights", "month=1/origin=EWR", true);
    raises(NoSuchObjectException.class, "month=2",
        () -> client.dropPartition("air", "flights", List.of("2", "LGA"), true));
    same(2, client.listPartitionNames("air", "flights", (short) -1).size());
  }

  private static void statistics() throws Exception {
    List<String> id = List.of("id");
    ColumnStatistics whole = idFigures(client.getTable("air", "planes"), null, 1, 9, 2);
    client.updateTableColumnStatistics(whole);
    same(whole.getStatsObj(), withEngine(client, version, "getTableColumnStatistics", "air", "planes", id));
    same("{\"COLUMN_STATS\":{\"id\":\"true\"}}",
        client.getTable("air", "planes").getParameters().get("COLUMN_STATS_ACCURATE"));
    withEngine(client, version, "deleteTableColumnStatistics", "air", "planes", "id");
    same(List.of(), withEngine(client, version, "getTableColumnStatistics", "air", "planes", id));

    Table flights = client.getTable("air", "flights");
    List<String> names = client.listPartitionNames("air", "flights", (short) -1);
    client.updatePartitionColumnStatistics(idFigures(flights, names.get(0), 1, 5, 1));
    client.setPartitionColumnStatistics(
        new SetPartitionsStatsRequest(List.of(idFigures(flights, names.get(1), 3, 8, 2))));
    Map<String, ?> each = withEngine(client, version, "getPartitionColumnStatistics", "air", "flights", names, id);
    same(idFigures(flights, null, 3, 8, 2).getStatsObj(), each.get(names.get(1)));
    AggrStats both = withEngine(client, version, "getAggrColStatsFor", "air", "flights", id, names);
    LongColumnStatsData ids = both.getColStats().get(0).getStatsData().getLongStats();
    same(List.of(2L, 1L, 8L, 3L),
        List.of(both.getPartsFound(), ids.getLowValue(), ids.getHighValue(), ids.getNumNulls()));
  }

  private static void transactions() throws Exception {
    List<Long> ids = client.openTxns("ada", 3).getTxn_ids();
    client.commitTxn(ids.get(0));
    client.rollbackTxn(ids.get(1));
    var snapshot = client.getValidTxns();
    same(List.of(true, false, false), ids.stream().map(snapshot::isTxnValid).toList());
    same(List.of(TxnState.ABORTED, TxnState.OPEN),
        client.showTxns().getOpen_txns().stream().map(TxnInfo::getState).toList());
    HeartbeatTxnRangeResponse missed = client.heartbeatTxnRange(ids.get(0), ids.get(2));
    same(List.of(Set.of(ids.get(0)), Set.of(ids.get(1))), List.of(missed.getNosuch(), missed.getAborted()));
    raises(TxnAbortedException.class, "aborted", () -> client.commitTxn(ids.get(1)));
    raises(TxnAbortedException.class, "aborted", () -> client.heartbeat(ids.get(1), 0));
    raises(NoSuchTxnException.class, "999", () -> client.commitTxn(999));
    raises(NoSuchTxnException.class, "999", () -> client.heartbeat(999, 0));
    raises(NoSuchLockException.class, "999", () -> client.heartbeat(0, 999));
    client.abortTxns(ids);

    // Hive 3 gave this call a write id as its second argument.
    List<Long> rivals = client.openTxns("ada", 2).getTxn_ids();
    for (long txn : rivals) {
      List<Object> arguments = new ArrayList<>(List.of(txn, "air", "flights", List.of("month=1/origin=JFK"),
          DataOperationType.UPDATE));
      if (version >= 3) {
        arguments.add(1, 1L);
      }
      Arrays.stream(IMetaStoreClient.class.getMethods())
          .filter(method -> method.getName().equals("addDynamicPartitions"))
          .filter(method -> method.getParameterCount() == arguments.size())
          .findFirst().get().invoke(client, arguments.toArray());
    }
    client.commitTxn(rivals.get(1));
    raises(TxnAbortedException.class, "month=1/origin=JFK", () -> client.commitTxn(rivals.get(0)));
  }

  private static void locks() throws Exception {
    long txn = client.openTxn("ada");
    LockResponse held = client.lock(lock(txn, LockType.SHARED_WRITE, DataOperationType.INSERT, "air.planes", null));
    LockResponse next = client.lock(lock(0, LockType.SHARED_WRITE, DataOperationType.NO_TXN, "air.planes", null));
    same(LockState.ACQUIRED, held.getState());
    // Only in Hive 4 do two of these share.
    same(version >= 4 ? LockState.ACQUIRED : LockState.WAITING, next.getState());
    List<ShowLocksResponseElement> rows = client.showLocks(new ShowLocksRequest()).getLocks();
    same(List.of(txn, 0L), rows.stream().map(ShowLocksResponseElement::getTxnid).toList());
    same(List.of("air", "planes", LockType.SHARED_WRITE),
        List.of(rows.get(0).getDbname(), rows.get(0).getTablename(), rows.get(0).getType()));
    raises(TxnOpenException.class, "", () -> client.unlock(held.getLockid()));
    client.commitTxn(txn);
    same(LockState.ACQUIRED, client.checkLock(next.getLockid()).getState());
    client.unlock(next.getLockid());
    raises(NoSuchLockException.class, "", () -> client.checkLock(next.getLockid()));
  }

  private static void compactions() throws Exception {
    CompactionResponse queued = client.compact2("air", "planes", null, CompactionType.MAJOR, Map.of());
    same(List.of("initiated", true), List.of(queued.getState(), queued.isAccepted()));
    same(false, client.compact2("air", "planes", null, CompactionType.MINOR, Map.of()).isAccepted());
    ShowCompactResponseElement row = client.showCompactions().getCompacts().get(0);
    same(List.of(queued.getId(), "planes", CompactionType.MAJOR),
        List.of(row.getId(), row.getTablename(), row.getType()));
  }
}
