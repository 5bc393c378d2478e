//! What clients ask on their way to other things. The store holds no functions and no constraints.

use txnstore::{Error, ErrorKind, Result, quoted};

use super::calls;
use crate::thrift::definitions::Parameters;
use crate::thrift::wire::Opaque;

const TIMEOUT_SETTINGS: [&str; 2] = ["metastore.txn.timeout", "hive.txn.timeout"];

calls! { session;
    set_ugi: (1 user: String, 2 groups: Vec<String>) throws [Meta] => {
        session.introduce(&user)?;
        Ok([groups, vec![user]].concat())
    };
    get_config_value: (1 name: String, 2 default: Option<String>) throws [ConfigValSecurity] => {
        if !TIMEOUT_SETTINGS.contains(&name.as_str()) {
            return Ok(default.unwrap_or_default());
        }
        let ms = session.ops().get_timeouts()?.txn_timeout_ms;
        Ok(if ms.is_multiple_of(1000) { format!("{}s", ms / 1000) } else { format!("{ms}ms") })
    };
    flushCache: () => Ok(());
    partition_name_has_valid_characters: () throws [Meta] => Ok(true);
    partition_name_to_vals: (1 name: String) throws [Meta] =>
        Ok(pairs(&name)?.into_iter().map(|(_, value)| value).collect::<Vec<_>>());
    partition_name_to_spec: (1 name: String) throws [Meta] => Ok(pairs(&name)?.into_iter().collect::<Parameters>());

    get_functions: () throws [Meta] => Ok(Vec::<String>::new());
    get_functions_req: () throws [Meta] => Ok((Vec::<String>::new(), Vec::<Opaque>::new()));
    get_function: (2 name: String) throws [Meta, NoSuchObject] =>
        // Spark looks for these words.
        Err::<(), _>(Error::new(ErrorKind::NotFound, format!("Function {name:.200} does not exist")));
    get_all_functions | get_primary_keys | get_foreign_keys | get_unique_constraints | get_not_null_constraints
        | get_default_constraints | get_check_constraints: () => Ok((Vec::<Opaque>::new(),));
    get_all_table_constraints: () => Ok((Opaque::default(),));
}

fn pairs(name: &str) -> Result<Vec<(String, String)>> {
    let unescape = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
    let pairs = name
        .split_terminator('/')
        .map(|pair| pair.split_once('=').map(|(key, value)| (unescape(key), unescape(value))));
    let malformed = || Error::invalid(format!("{} is not a partition's name, key=value/key=value", quoted(name)));
    pairs.collect::<Option<_>>().ok_or_else(malformed)
}
