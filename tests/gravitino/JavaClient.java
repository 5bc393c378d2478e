import static org.apache.gravitino.stats.PartitionRange.BoundType.CLOSED;
import static org.apache.gravitino.stats.PartitionRange.BoundType.OPEN;
import static org.apache.gravitino.stats.PartitionStatisticsModification.drop;
import static org.apache.gravitino.stats.PartitionStatisticsModification.update;
import static org.apache.gravitino.stats.StatisticValues.*;

import java.time.Duration;
import java.time.Instant;
import java.util.*;
import org.apache.gravitino.NameIdentifier;
import org.apache.gravitino.client.GravitinoClient;
import org.apache.gravitino.exceptions.*;
import org.apache.gravitino.rel.Table;
import org.apache.gravitino.rel.TableCatalog;
import org.apache.gravitino.stats.*;

/** Drives a server with Gravitino's own Java client. java_client.py sets the store up, and gives the URL. */
public class JavaClient {
  public static void main(String[] arguments) {
    try (var client = GravitinoClient.builder(arguments[0]).withMetalake("txnstore").withSimpleAuth("etl").build()) {
      TableCatalog tables = client.loadCatalog("hive").asTableCatalog();
      Table table = tables.loadTable(NameIdentifier.of("shop", "new orders"));
      same(
          Arrays.stream(table.columns()).map(column -> column.dataType().simpleString()).toList(),
          List.of("binary", "list<string>", "long"));
      raises(NoSuchCatalogException.class, () -> client.loadCatalog("other"));
      raises(NoSuchTableException.class, () -> tables.loadTable(NameIdentifier.of("shop", "other")));
      ofTable(table.supportsStatistics());
      ofPartitions(table.supportsPartitionStatistics());
    }
  }

  static void ofTable(SupportsStatistics table) {
    Map<String, StatisticValue<?>> values =
        Map.of(
            "custom-boolean", booleanValue(true),
            "custom-long", longValue(Long.MIN_VALUE),
            "custom-double", doubleValue(1.0),
            "custom-large", doubleValue(1e22),
            "custom-\u00fc", stringValue("\"\n\ud83d\ude00"),
            "custom-list", listValue(List.of(longValue(2), longValue(1))),
            "custom-object", objectValue(Map.of("a", doubleValue(0.5), "b", stringValue(""))));
    table.updateStatistics(values);
    Map<String, Statistic> listed = byName(table.listStatistics());
    values.forEach((name, value) -> same(listed.get(name).value(), Optional.of(value)));

    var audit = listed.get("custom-long").auditInfo();
    same(audit.creator(), "etl");
    same(Duration.between(audit.createTime(), Instant.now()).toHours(), 0L);
    Statistic rows = listed.get("row_count");
    same(List.of(rows.value().get(), rows.reserved(), rows.modifiable()), List.of(longValue(3), true, false));

    same(table.dropStatistics(List.of("custom-long")), true);
    same(table.dropStatistics(List.of("custom-long")), false);
    raises(IllegalStatisticNameException.class, () -> table.updateStatistics(Map.of("mine", longValue(1))));
    raises(UnmodifiableStatisticException.class, () -> table.dropStatistics(List.of("row_count")));
  }

  static void ofPartitions(SupportsPartitionStatistics table) {
    table.updatePartitionStatistics(
        List.of(update("d=10", Map.of("custom-a", longValue(7))), update("d=2 +/", Map.of("custom-a", longValue(8)))));
    same(names(table, PartitionRange.ALL_PARTITIONS), List.of("d=1", "d=10", "d=2", "d=2 +/"));
    same(names(table, PartitionRange.upTo("d=2", OPEN)), List.of("d=1", "d=10"));
    same(names(table, PartitionRange.downTo("d=2 +/", CLOSED)), List.of("d=2 +/"));
    same(names(table, PartitionRange.between("d=1", OPEN, "d=2", CLOSED)), List.of("d=10", "d=2"));

    var all = table.listPartitionStatistics(PartitionRange.ALL_PARTITIONS);
    same(byName(List.of(all.get(0).statistics())).get("row_count").value(), Optional.of(longValue(2)));
    same(byName(List.of(all.get(1).statistics())).get("custom-a").value(), Optional.of(longValue(7)));

    same(table.dropPartitionStatistics(List.of(drop("d=10", List.of("custom-a")))), true);
    same(table.dropPartitionStatistics(List.of(drop("d=10", List.of("custom-a")))), false);
    raises(
        IllegalStatisticNameException.class,
        () -> table.updatePartitionStatistics(List.of(update("d=1", Map.of("mine", longValue(1))))));
  }

  static List<String> names(SupportsPartitionStatistics table, PartitionRange range) {
    return table.listPartitionStatistics(range).stream().map(PartitionStatistics::partitionName).toList();
  }

  static Map<String, Statistic> byName(List<Statistic> statistics) {
    Map<String, Statistic> named = new HashMap<>();
    statistics.forEach(statistic -> named.put(statistic.name(), statistic));
    return named;
  }

  static void same(Object found, Object expected) {
    if (!found.equals(expected)) throw new AssertionError("found " + found + ", expected " + expected);
  }

  static void raises(Class<? extends Exception> expected, Runnable work) {
    try {
      work.run();
    } catch (RuntimeException raised) {
      if (expected.isInstance(raised)) return;
      throw raised;
    }
    throw new AssertionError("nothing raised " + expected.getSimpleName());
  }
}
