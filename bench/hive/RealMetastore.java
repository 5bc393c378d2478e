import java.util.Map;
import org.apache.hadoop.hive.metastore.HiveMetaStore;

/** Hive's own metastore, on loopback. The arguments are a JDBC URL, a port and a directory. */
public final class RealMetastore {
  public static void main(String[] arguments) throws Throwable {
    Map.of(
        "javax.jdo.option.ConnectionURL", arguments[0],
        "javax.jdo.option.ConnectionDriverName", "org.postgresql.Driver",
        "javax.jdo.option.ConnectionUserName", RealHive.USER,
        "metastore.thrift.bind.host", "127.0.0.1",
        "metastore.warehouse.dir", arguments[2],
        // These two are the standalone release's settings; the defaults name classes of HiveServer.
        "metastore.expression.proxy", "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy",
        "metastore.task.threads.always", "org.apache.hadoop.hive.metastore.events.EventCleanerTask"
    ).forEach(System::setProperty);
    HiveMetaStore.main(new String[] {"-p", arguments[1]});
  }
}
