//! Calls that are too large for a server at once, because of the figures of many files.

use txnstore_core::operations::{Begin, Call, FileListing, OneTxn, Request, Response};
use txnstore_core::{Error, ErrorKind, Result, TxnId, interrupt};

use crate::Remote;
use crate::transport::PATIENCE;

/// Figures up to this size travel with their request, unless the server refuses that.
const WHOLE_BYTES: usize = 16 << 20;
/// Within the least body that a server can be set to take.
const PIECE_BYTES: usize = 512 << 10;

/// Into how many shares a listing's figures are cut, at each attempt.
const SHARES: [u64; 3] = [4, 16, 64];

fn is_too_large<T>(outcome: &Result<T>) -> bool {
    outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::LimitExceeded)
}

impl Remote {
    pub(crate) fn send_in_pieces_if_large(&self, mut call: Call) -> Result<Response> {
        let bytes = call.request.weigh_figures();
        if bytes <= WHOLE_BYTES {
            let outcome = self.send(&call, PATIENCE);
            if bytes <= PIECE_BYTES || !is_too_large(&outcome) {
                return outcome;
            }
        }
        match call.request.figures_txn() {
            Some(txn_id) => self.send_figures_first(&mut call, txn_id),
            None => self.adopt_in_pieces(call),
        }
    }

    fn send_figures_first(&self, call: &mut Call, txn_id: TxnId) -> Result<Response> {
        for piece in call.request.take_figures(txn_id, PIECE_BYTES) {
            interrupt::check()?;
            match self.send(&call.beside(Request::send_figures(piece)), PATIENCE) {
                Ok(_) => {}
                // It has ended, perhaps by an earlier attempt at this very call. Only the call's answer tells.
                Err(error) if error.kind() == ErrorKind::NoSuchTxn || error.kind().is_abort() => break,
                Err(error) if error.kind() == ErrorKind::OutcomeUnknown => {
                    return Err(error.as_kind(ErrorKind::Unavailable));
                }
                Err(error) => return Err(error),
            }
        }
        self.send(call, PATIENCE)
    }

    fn adopt_in_pieces(&self, mut call: Call) -> Result<Response> {
        let begin = Begin { label: Some("adoption".into()), ..Begin::default() };
        let begun = self.send(&call.beside(Request::begin(begin)), PATIENCE)?;
        let (Response::begin(begun), Request::create_table(definition)) = (begun, &mut call.request) else {
            return Err(Error::new(ErrorKind::Internal, "only an adoption has figures and no transaction"));
        };
        let txn_id = begun.txn_id;
        definition.figures_txn = Some(txn_id);
        let outcome = self.send_figures_first(&mut call, txn_id);
        // It wrote nothing, so a commit only ends it. If this fails, it times out.
        let _ = self.send(&call.beside(Request::commit_txn(OneTxn { txn_id })), std::time::Duration::ZERO);
        outcome
    }

    /// A listing with figures.
    pub(crate) fn list_in_pieces_if_large(&self, call: &Call) -> Result<Response> {
        let mut outcome = self.send(call, PATIENCE);
        for shares in SHARES {
            if is_too_large(&outcome) {
                outcome = self.list_in_shares(call, shares).map(Response::list_files);
            }
        }
        outcome
    }

    fn list_in_shares(&self, call: &Call, shares: u64) -> Result<FileListing> {
        let list = |share: u64| {
            let mut call = call.clone();
            if let Request::list_files(args) = &mut call.request {
                args.share = Some((share, shares));
            }
            match interrupt::check().and_then(|()| self.send(&call, PATIENCE))? {
                Response::list_files(listing) => Ok(listing),
                _ => Err(Error::new(ErrorKind::Internal, "the answer belongs to another operation")),
            }
        };
        let mut whole = list(0)?;
        for share in 1..shares {
            add_figures(&mut whole, list(share)?)?;
        }
        Ok(whole)
    }
}

/// Each share names every file.
fn add_figures(whole: &mut FileListing, share: FileListing) -> Result<()> {
    let paths = |listing: &FileListing| -> Vec<String> {
        let directories = listing.directories.iter();
        directories.flat_map(|directory| directory.files.iter().map(|file| directory.path_of(file))).collect()
    };
    if whole.table.id != share.table.id || paths(whole) != paths(&share) {
        return Err(Error::new(ErrorKind::Unavailable, "the table changed while it was listed; list it in a snapshot"));
    }
    let files = whole.directories.iter_mut().flat_map(|directory| &mut directory.files);
    for (file, shared) in files.zip(share.directories.into_iter().flat_map(|directory| directory.files)) {
        if !shared.columns.is_empty() || shared.all_columns {
            *file = shared;
        }
    }
    Ok(())
}
