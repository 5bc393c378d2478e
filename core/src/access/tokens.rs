//! Bearer tokens. They are 256 random bits, so a plain hash keeps them as well as a slow one would.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use sha2::{Digest, Sha256};

use super::reclaim;
use crate::prelude::*;
use crate::records::TOKENS;
use crate::rights::check_user;

pub(crate) fn hash(token: &str) -> String {
    BASE64.encode(Sha256::digest(token))
}

pub(crate) fn create_token(db: &mut Db, CreateToken { user, .. }: CreateToken) -> Result<String> {
    check_user(&user)?;
    let mut secret = [0; 32];
    db.host.fill_random(&mut secret)?;
    let token = format!("txnstore_{}", BASE64.encode(secret));
    log!(db, INFO, "created a token for {}", quoted(&user));
    TOKENS.put(db, &hash(&token), &(user,));
    Ok(token)
}

pub(crate) fn revoke_token(db: &mut Db, args: RevokeToken) -> Result<bool> {
    let (user, only) = match (args.token.as_deref().map(hash), args.user) {
        (Some(hash), None) => match TOKENS.get(db, &hash)? {
            Some((user,)) => (user, Some(hash)),
            None => return Ok(false),
        },
        (None, Some(user)) => (user, None),
        _ => return Err(Error::invalid("revoke_token needs either token or user")),
    };
    check_user(&user)?;
    let theirs = TOKENS.all(db).to_vec()?.into_iter().filter(|(_, (its,))| *its == user).map(|(hash, _)| hash);
    let (ended, kept): (Vec<_>, Vec<_>) = theirs.partition(|hash| only.as_ref().is_none_or(|only| only == hash));
    for hash in &ended {
        TOKENS.remove(db, hash);
        log!(db, INFO, "revoked a token of {}", quoted(&user));
    }
    if kept.is_empty() {
        reclaim::free_everything(db, &user)?;
    }
    Ok(!ended.is_empty())
}

pub(crate) fn authenticate(db: &Db, args: Authenticate) -> Result<String> {
    user_of(db, &hash(&args.token))
}

pub(crate) fn user_of(db: &Db, hash: &str) -> Result<String> {
    let unknown =
        || Error::new(ErrorKind::Unauthenticated, "the token is wrong or revoked; ask an admin for a new one");
    Ok(TOKENS.get(db, hash)?.ok_or_else(unknown)?.0)
}
