import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf.ConfVars;

/** The settings that point Hive's TxnStore at the server that real_hive.py started. */
final class RealHive {
  static final String USER = "hive";

  static Configuration settings(String jdbcUrl) {
    Configuration settings = MetastoreConf.newMetastoreConf();
    MetastoreConf.setVar(settings, ConfVars.CONNECT_URL_KEY, jdbcUrl);
    MetastoreConf.setVar(settings, ConfVars.CONNECTION_DRIVER, "org.postgresql.Driver");
    MetastoreConf.setVar(settings, ConfVars.CONNECTION_USER_NAME, USER);
    return settings;
  }
}
