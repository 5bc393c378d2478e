//! Tokens and grants, which `serve --auth` holds its callers to.

use serde_json::json;
use txnstore::operations::{CreateToken, Grant, RevokeToken};
use txnstore::{Error, ErrorKind, Result};

use super::Output;
use super::args::{Granting, Token};

pub fn token(what: Token, output: Output) -> Result<()> {
    match what {
        Token::Create { target, user } => {
            let token = target.open()?.ops().create_token(CreateToken { user: user.clone() })?;
            output.line(&json!({"user": user, "token": token}), token.clone())
        }
        Token::Revoke { target, revoked, user } => {
            if !target.open()?.ops().revoke_token(RevokeToken { token: revoked, user })? {
                return Err(Error::new(ErrorKind::NotFound, "there is no such token; it may have been revoked before"));
            }
            output.line(&json!({"revoked": true}), "Revoked.".to_owned())
        }
    }
}

pub fn grant(args: Granting, output: Output) -> Result<()> {
    let grant = args.grant();
    args.target.open()?.ops().grant(grant.clone())?;
    output.line(&grant, format!("Granted {} to {}.", privilege_on(&grant), grant.user))
}

pub fn revoke(args: Granting, output: Output) -> Result<()> {
    let grant = args.grant();
    args.target.open()?.ops().revoke(grant.clone())?;
    output.line(&grant, format!("Revoked {} from {}.", privilege_on(&grant), grant.user))
}

fn privilege_on(grant: &Grant) -> String {
    format!("{} on {}", grant.privilege, object(&grant.catalog, &grant.database, &grant.table))
}

pub fn object(catalog: &Option<String>, database: &Option<String>, table: &Option<String>) -> String {
    let named = [("table", table), ("database", database), ("catalog", catalog)];
    let named = named.into_iter().find_map(|(what, name)| Some(format!("{what} {}", name.as_ref()?)));
    named.unwrap_or_else(|| "the store".to_owned())
}
