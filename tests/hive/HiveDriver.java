import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.*;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.common.ValidTxnList;
import org.apache.hadoop.hive.common.ValidWriteIdList;
import org.apache.hadoop.hive.metastore.api.*;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.txn.TxnCommonUtils;
import org.apache.hadoop.hive.metastore.txn.TxnStore;
import org.apache.hadoop.hive.metastore.txn.TxnUtils;
import org.apache.hadoop.hive.metastore.txn.entities.CompactionInfo;

/**
 * Runs txnstore's operations on Hive's TxnStore. Each line in is [operation, arguments], and each line
 * out {"result": …} in txnstore's shape, or {"error": the exception's class}. Where Hive leaves a step
 * to its client or its compaction worker, this takes that step.
 */
public final class HiveDriver {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<String, LockType> LOCK_TYPES = Map.of(
      "shared_read", LockType.SHARED_READ, "shared_write", LockType.SHARED_WRITE,
      "exclusive_write", LockType.EXCL_WRITE, "exclusive", LockType.EXCLUSIVE);
  /** Hive spares what is younger than some span; a negative one takes the real clock out of its answers. */
  private static final long NO_GRACE_MS = -60_000;
  /** The committed transaction that Hive's schema starts with. */
  private static final long NO_TXN = 0;

  private final TxnStore hive;
  private final Connection database;
  private final Map<Long, ValidTxnList> snapshots = new HashMap<>();
  private final Map<String, Long> writeIds = new HashMap<>();
  private final Map<Long, CompactionInfo> jobs = new HashMap<>();

  private HiveDriver(String jdbcUrl) throws Exception {
    Configuration settings = RealHive.settings(jdbcUrl);
    MetastoreConf.setBoolVar(settings, MetastoreConf.ConfVars.COMPACTOR_CLEAN_ABORTS_USING_CLEANER, false);
    hive = TxnUtils.getTxnStore(settings);
    hive.setOpenTxnTimeOutMillis(NO_GRACE_MS);
    database = DriverManager.getConnection(jdbcUrl, RealHive.USER, "");
  }

  public static void main(String[] arguments) throws Exception {
    // Hive 4.0.1 cleans an unpartitioned table with an untyped NULL, which PostgreSQL refuses as a parameter.
    System.setProperty("spring.jdbc.getParameterType.ignore", "true");
    HiveDriver driver = new HiveDriver(arguments[0] + "?preferQueryMode=simple");
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null; ) {
      JsonNode call = JSON.readTree(line);
      Map<String, Object> answer;
      try {
        answer = fields("result", driver.answer(call.get(0).asText(), call.get(1)));
      } catch (Exception failure) {
        answer = fields("error", failure.getClass().getSimpleName(), "message", failure.getMessage());
      }
      System.out.println(JSON.writeValueAsString(answer));
    }
  }

  private Object answer(String operation, JsonNode args) throws Exception {
    long txn = args.path("txn_id").asLong(), lock = args.path("lock_id").asLong();
    return switch (operation) {
      case "open_txns" -> openTxns(args.get("count").asInt());
      case "get_open_txns" -> describe(TxnCommonUtils.createValidReadTxnList(hive.getOpenTxns(), NO_TXN));
      case "get_open_txns_info" -> each(hive.getOpenTxnsInfo().getOpen_txns(), info ->
          fields("id", info.getId(), "state", lower(info.getState()), "user", info.getUser(), "host", info.getHostname()));
      case "heartbeat_txn_range" -> {
        var missed = hive.heartbeatTxnRange(new HeartbeatTxnRangeRequest(args.get("min").asLong(), args.get("max").asLong()));
        yield fields("aborted", new TreeSet<>(missed.getAborted()), "nosuch", new TreeSet<>(missed.getNosuch()));
      }
      case "allocate_write_id" -> allocateWriteId(txn, args);
      case "get_valid_write_ids" -> describe(validWriteIds(args.get("table").asText(), snapshots.get(txn)));
      case "lock" -> {
        LockRequest request = new LockRequest(each(args.get("components"), HiveDriver::component), "user", "host");
        request.setTxnid(txn);
        yield describe(hive.lock(request));
      }
      case "check_lock" -> describe(hive.checkLock(new CheckLockRequest(lock)));
      case "show_locks" -> showLocks(args);
      case "num_locks_in_lock_table" -> hive.getNumLocks();
      case "compact" -> {
        CompactionRequest request = new CompactionRequest(databaseOf(args), tableOf(args), compactionType(args));
        request.setPartitionname(args.path("partition").textValue());
        CompactionResponse queued = hive.compact(request);
        yield fields("id", queued.getId(), "state", queued.getState(), "accepted", queued.isAccepted());
      }
      case "show_compact" -> showCompact();
      case "find_next_to_compact" -> claim(args.get("worker_id").asText());
      case "find_ready_to_clean" ->
          each(hive.findReadyToClean(hive.findMinOpenTxnIdForCleaner(), NO_GRACE_MS), HiveDriver::describe);
      case "find_potential_compactions" ->
          each(new TreeSet<>(hive.findPotentialCompactions(args.get("max_aborted").asInt(), -1)), found -> fields(
              "table", found.getFullTableName(), "partition", found.partName, "too_many_aborts", found.tooManyAborts));
      case "check_failed_compactions" -> fields("too_many_failures", hive.checkFailedCompactions(job(args)));
      default -> {
        perform(operation, txn, lock, args);
        yield null;
      }
    };
  }

  private void perform(String operation, long txn, long lock, JsonNode args) throws Exception {
    switch (operation) {
      case "reset" -> reset();
      case "clock" -> age(args.get("ms").asLong());
      case "commit_txn" -> commit(txn);
      case "abort_txn" -> hive.abortTxn(new AbortTxnRequest(txn));
      case "abort_txns" -> hive.abortTxns(new AbortTxnsRequest(each(args.get("txn_ids"), JsonNode::asLong)));
      case "heartbeat" -> {
        HeartbeatRequest request = new HeartbeatRequest();
        request.setTxnid(txn);
        request.setLockid(lock);
        hive.heartbeat(request);
      }
      case "add_dynamic_partitions" -> {
        long writeId = writeIds.getOrDefault(txn + args.get("table").asText(), 0L);
        var request = new AddDynamicPartitions(
            txn, writeId, databaseOf(args), tableOf(args), each(args.get("partitions"), JsonNode::asText));
        request.setOperationType(DataOperationType.valueOf(upper(args.get("operation"))));
        hive.addDynamicPartitions(request);
      }
      case "unlock" -> hive.unlock(new UnlockRequest(lock));
      case "perform_time_outs" -> hive.performTimeOuts();
      case "perform_write_set_gc" -> hive.performWriteSetGC();
      case "clean_empty_aborted_txns" -> hive.cleanEmptyAbortedAndCommittedTxns();
      case "set_run_as" -> {
        CompactionInfo job = job(args);
        job.runAs = args.get("user").asText();
        hive.updateCompactorState(job, NO_TXN);
      }
      case "mark_compacted" -> markCompacted(job(args));
      case "mark_cleaned" -> hive.markCleaned(job(args));
      case "mark_failed" -> hive.markFailed(job(args));
      case "purge_compaction_history" -> hive.purgeCompactionHistory();
      case "revoke_from_local_workers" -> hive.revokeFromLocalWorkers(args.get("hostname").asText());
      case "revoke_timedout_workers" -> hive.revokeTimedoutWorkers(args.get("timeout_ms").asLong());
      case "cleanup_records" -> cleanupRecords(args);
      default -> throw new AssertionError("the driver has no operation " + operation);
    }
  }

  private void reset() throws Exception {
    for (String table : List.of("TXN_COMPONENTS", "COMPLETED_TXN_COMPONENTS", "WRITE_SET", "HIVE_LOCKS", "TXN_TO_WRITE_ID",
        "NEXT_WRITE_ID", "MIN_HISTORY_LEVEL", "COMPACTION_QUEUE", "COMPLETED_COMPACTIONS", "TXNS")) {
      sql("DELETE FROM `" + table + "`");
    }
    sql("INSERT INTO `TXNS` (`TXN_ID`, `TXN_STATE`, `TXN_STARTED`, `TXN_LAST_HEARTBEAT`, `TXN_USER`, `TXN_HOST`)"
        + " VALUES (0, 'c', 0, 0, '', ''); ALTER SEQUENCE `TXNS_TXN_ID_seq` RESTART;"
        + " UPDATE `NEXT_LOCK_ID` SET `NL_NEXT` = 1; UPDATE `NEXT_COMPACTION_QUEUE_ID` SET `NCQ_NEXT` = 1");
    // A component keeps Hive from forgetting that transaction.
    sql("INSERT INTO `TXN_COMPONENTS` (`TC_TXNID`, `TC_DATABASE`, `TC_OPERATION_TYPE`) VALUES (0, '', 'c')");
    snapshots.clear();
    writeIds.clear();
    jobs.clear();
  }

  /** Hive goes by the database's clock, so time passes by making the records older. */
  private void age(long ms) throws Exception {
    sql(("UPDATE `TXNS` SET `TXN_LAST_HEARTBEAT` = `TXN_LAST_HEARTBEAT` - %1$d;"
        + " UPDATE `HIVE_LOCKS` SET `HL_LAST_HEARTBEAT` = `HL_LAST_HEARTBEAT` - %1$d WHERE `HL_TXNID` = 0;"
        + " UPDATE `COMPACTION_QUEUE` SET `CQ_START` = `CQ_START` - %1$d").formatted(ms));
  }

  private void sql(String text) throws Exception {
    try (Statement statement = database.createStatement()) {
      statement.execute(text.replace('`', '"'));
    }
  }

  private List<Long> open(int count, TxnType type) throws Exception {
    OpenTxnRequest request = new OpenTxnRequest(count, "user", "host");
    request.setTxn_type(type);
    // The same span also limits how long this call may take.
    hive.setOpenTxnTimeOutMillis(-NO_GRACE_MS);
    try {
      return hive.openTxns(request).getTxn_ids();
    } finally {
      hive.setOpenTxnTimeOutMillis(NO_GRACE_MS);
    }
  }

  private List<Long> openTxns(int count) throws Exception {
    List<Long> ids = open(count, TxnType.DEFAULT);
    GetOpenTxnsResponse present = hive.getOpenTxns();
    ids.forEach(id -> snapshots.put(id, TxnCommonUtils.createValidReadTxnList(present, id)));
    return ids;
  }

  private void commit(long txn) throws Exception {
    CommitTxnRequest request = new CommitTxnRequest(txn);
    // Otherwise Hive does not look for conflicts.
    request.setExclWriteEnabled(false);
    hive.commitTxn(request);
  }

  private long allocateWriteId(long txn, JsonNode args) throws Exception {
    var request = new AllocateTableWriteIdsRequest(databaseOf(args), tableOf(args));
    request.setTxnIds(new ArrayList<>(List.of(txn)));
    request.setReallocate(args.path("reallocate").asBoolean());
    long id = hive.allocateTableWriteIds(request).getTxnToWriteIds().get(0).getWriteId();
    writeIds.put(txn + args.get("table").asText(), id);
    return id;
  }

  private ValidWriteIdList validWriteIds(String table, ValidTxnList snapshot) throws Exception {
    GetValidWriteIdsRequest request = new GetValidWriteIdsRequest(List.of(table));
    request.setValidTxnList(snapshot == null ? null : snapshot.writeToString());
    return TxnCommonUtils.createValidReaderWriteIdList(hive.getValidWriteIds(request).getTblValidWriteIds().get(0));
  }

  private static LockComponent component(JsonNode given) {
    LockLevel level = given.has("partition") ? LockLevel.PARTITION : given.has("table") ? LockLevel.TABLE : LockLevel.DB;
    LockComponent component = new LockComponent(LOCK_TYPES.get(given.get("type").asText()), level, databaseOf(given));
    component.setTablename(tableOf(given));
    component.setPartitionname(given.path("partition").textValue());
    component.setOperationType(DataOperationType.valueOf(upper(given.get("operation"))));
    component.setIsDynamicPartitionWrite(given.path("dynamic").asBoolean());
    component.setIsTransactional(true);
    return component;
  }

  private Object showLocks(JsonNode args) throws Exception {
    ShowLocksRequest request = new ShowLocksRequest();
    request.setDbname(databaseOf(args));
    request.setTablename(tableOf(args));
    request.setPartname(args.path("partition").textValue());
    List<ShowLocksResponseElement> rows = hive.showLocks(request).getLocks();
    rows.sort(Comparator.comparing(ShowLocksResponseElement::getLockid).thenComparing(row -> row.getLockIdInternal()));
    return each(rows, row -> fields(
        "lock_id", row.getLockid(), "part", row.getLockIdInternal(), "txn_id", row.getTxnid() == 0 ? null : row.getTxnid(),
        "state", lower(row.getState()), "type", lower(row.getType()).replace("excl_", "exclusive_"),
        "database", row.getDbname(), "table", row.isSetTablename() ? row.getDbname() + "." + row.getTablename() : null,
        "partition", row.getPartname()));
  }

  private Object showCompact() throws Exception {
    List<ShowCompactResponseElement> rows = hive.showCompact(new ShowCompactRequest()).getCompacts();
    rows.sort(Comparator.comparing(ShowCompactResponseElement::getId));
    return each(rows, row -> fields(
        "id", row.getId(), "table", row.getDbname() + "." + row.getTablename(), "partition", row.getPartitionname(),
        "type", lower(row.getType()), "state", row.getState(), "worker_id", row.getWorkerid(), "run_as", row.getRunAs()));
  }

  /** As Hive's worker does, covers the write ids below the lowest open one. */
  private Object claim(String worker) throws Exception {
    FindNextCompactRequest request = new FindNextCompactRequest();
    request.setWorkerId(worker);
    CompactionInfo job = hive.findNextToCompact(request);
    if (job == null) {
      return null;
    }
    job.runAs = jobs.getOrDefault(job.id, job).runAs;
    job.highestWriteId = highestWriteId(job);
    hive.updateCompactorState(job, NO_TXN);
    jobs.put(job.id, job);
    return describe(job);
  }

  private long highestWriteId(CompactionInfo job) throws Exception {
    long highest = validWriteIds(job.getFullTableName(), null).getHighWatermark() == 0 ? 0
        : hive.getMaxAllocatedTableWrited(new MaxAllocatedTableWriteIdRequest(job.dbname, job.tableName)).getMaxWriteId();
    for (TxnInfo txn : hive.getOpenTxnsInfo().getOpen_txns()) {
      if (txn.getState() == TxnState.OPEN) {
        highest = Math.min(highest, writeIds.getOrDefault(txn.getId() + job.getFullTableName(), Long.MAX_VALUE) - 1);
      }
    }
    // To Hive 0 would mean every id.
    return highest == 0 ? -1 : highest;
  }

  /** The worker's transaction is what tells Hive's cleaner whom to wait for. */
  private void markCompacted(CompactionInfo job) throws Exception {
    if (job.dbname != null) {
      long txn = open(1, TxnType.COMPACTION).get(0);
      hive.updateCompactorState(job, txn);
      commit(txn);
    }
    hive.markCompacted(job);
  }

  private CompactionInfo job(JsonNode args) throws Exception {
    if (!args.has("id")) {
      return new CompactionInfo(databaseOf(args), tableOf(args), args.path("partition").textValue(), null);
    }
    long id = args.get("id").asLong();
    for (ShowCompactResponseElement row : hive.showCompact(new ShowCompactRequest()).getCompacts()) {
      if (row.getId() == id) {
        return jobs.computeIfAbsent(id, unclaimed ->
            new CompactionInfo(id, row.getDbname(), row.getTablename(), row.getPartitionname(), TxnStore.INITIATED_STATE));
      }
    }
    return new CompactionInfo(id, null, null, null, TxnStore.INITIATED_STATE);
  }

  private void cleanupRecords(JsonNode args) throws Exception {
    Database database = new Database();
    database.setCatalogName("hive");
    database.setName(databaseOf(args));
    Table table = new Table();
    table.setCatName("hive");
    table.setDbName(databaseOf(args));
    table.setTableName(tableOf(args));
    table.setPartitionKeys(List.of(new FieldSchema("p", "string", null)));
    List<Partition> partitions = each(args.path("partitions"), name -> {
      Partition partition = new Partition();
      partition.setValues(List.of(name.asText().split("=")[1]));
      return partition;
    });
    HiveObjectType type = args.has("partitions") ? HiveObjectType.PARTITION
        : args.has("table") ? HiveObjectType.TABLE : HiveObjectType.DATABASE;
    hive.cleanupRecords(type, database, table, partitions.iterator());
  }

  private static Object describe(LockResponse lock) {
    return fields("lock_id", lock.getLockid(), "state", lower(lock.getState()));
  }

  private static Object describe(CompactionInfo job) {
    return fields("id", job.id, "table", job.getFullTableName(), "partition", job.partName, "type", lower(job.type));
  }

  private static Object describe(ValidTxnList list) {
    long[] invalid = list.getInvalidTransactions();
    return fields("high_water_mark", list.getHighWatermark(), "text", list.writeToString(),
        "open", LongStream.of(invalid).filter(id -> !list.isTxnAborted(id)).toArray(),
        "aborted", LongStream.of(invalid).filter(list::isTxnAborted).toArray());
  }

  private static Object describe(ValidWriteIdList list) {
    long[] invalid = list.getInvalidWriteIds();
    return fields("high_water_mark", list.getHighWatermark(), "text", list.writeToString(),
        "open", LongStream.of(invalid).filter(id -> !list.isWriteIdAborted(id)).toArray(),
        "aborted", LongStream.of(invalid).filter(list::isWriteIdAborted).toArray());
  }

  private static String databaseOf(JsonNode args) {
    return args.has("table") ? args.get("table").asText().split("\\.")[0] : args.path("database").textValue();
  }

  private static String tableOf(JsonNode args) {
    return args.has("table") ? args.get("table").asText().split("\\.")[1] : null;
  }

  private static CompactionType compactionType(JsonNode args) {
    return CompactionType.valueOf(upper(args.get("type")));
  }

  private static String upper(JsonNode text) {
    return text.asText().toUpperCase(Locale.ROOT);
  }

  private static String lower(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static <T, R> List<R> each(Iterable<T> items, Function<T, R> convert) {
    List<R> converted = new ArrayList<>();
    items.forEach(item -> converted.add(convert.apply(item)));
    return converted;
  }

  private static Map<String, Object> fields(Object... namesAndValues) {
    Map<String, Object> fields = new LinkedHashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      fields.put((String) namesAndValues[i], namesAndValues[i + 1]);
    }
    return fields;
  }
}
