//! What one seed's run is like. Each leaves out some actions and faults, since a bug that needs a
//! rare order of a few is buried when all are mixed.

use crate::dice::Dice;
use crate::workload::Action;

pub(crate) const TXN_TIMEOUT_MS: u64 = 20_000;

/// What can go wrong at a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Crash,
    PowerCut,
    /// A read, a write or a sync fails.
    IoError,
    /// Nothing can be written for a while.
    FullDisk,
    /// A request or its reply is lost, and the caller cannot tell which. So may the next few be.
    LostMessage,
    /// A request arrives twice under one id, as when a server's client sends it again.
    Repeat,
    ClockJump,
    /// The process stops, heartbeats and all, and later goes on as if it had not.
    Stall,
    /// The step takes long, while heartbeats go on.
    Delay,
    /// Ctrl-C.
    Interrupt,
}

#[derive(Debug)]
pub(crate) struct Plan {
    pub clients: usize,
    pub actions_each: u64,
    /// Drawn from evenly, so one that is listed twice is twice as likely.
    pub actions: Vec<Action>,
    pub faults: Vec<Fault>,
    pub steps_per_fault: u64,
    pub steps_per_switch: u64,
    pub tables: Vec<&'static str>,
    pub retention_ms: u64,
    /// How many values `id` has. With few, most edits find a match in every partition.
    pub ids: u64,
    /// Whether the file system has hard links.
    pub has_links: bool,
    /// Whether the records are in a journal and redb, on a file that tears. A map is several times faster.
    pub on_redb: bool,
    /// Whether tables may have a key, an order or merge on read, and be altered.
    pub has_rules: bool,
    /// Whether some writes have so many rows that a file can lose one and not be purged.
    pub has_long_writes: bool,
    /// If it is small, a compaction links some files, and writes several.
    pub target_file_size: Option<u64>,
    /// Whether there are tags, readers of changes, and tables with a retention of their own.
    pub uses_the_past: bool,
}

impl Plan {
    pub fn new(dice: &mut Dice) -> Self {
        // These dice are apart, so that what only some seeds do changes no other.
        let mut apart = dice.clone();
        let (mut for_rules, mut for_the_past) = (apart.fork(), apart.fork());
        Self::without_rules(dice).perhaps_with_rules(&mut for_rules).perhaps_using_the_past(&mut for_the_past)
    }

    fn perhaps_using_the_past(mut self, dice: &mut Dice) -> Self {
        use Action::*;
        if !dice.one_in(3) {
            return self;
        }
        self.actions.extend([Tag, Tag, ReadTag, ReadFeed, Maintain]);
        for action in [Tag, DropTag, ReadTag, ReadFeed, Retain] {
            self.actions.extend(std::iter::repeat_n(action, dice.pick(&[0, 1, 3])));
        }
        Self { uses_the_past: true, ..self }
    }

    fn perhaps_with_rules(mut self, dice: &mut Dice) -> Self {
        use Action::*;
        let (has_long_writes, ids) = (dice.one_in(2), dice.pick(&[12, 40, 200]));
        let target_file_size = dice.pick(&[None, Some(1_024), Some(2_048)]);
        if dice.one_in(3) {
            return self;
        }
        if !dice.one_in(3) {
            // A table must last a while to gather deleted rows, and to be compacted as it loses more.
            self.actions.retain(|action| !matches!(action, Rename | Recreate | Lock));
            self.actions.extend([Append, Append, Delete, Update, Upsert, Compact, Maintain, Read, ReadPast, Restore]);
        }
        self.actions.extend(std::iter::repeat_n(Alter, dice.pick(&[0, 1, 4, 8])));
        Self { has_rules: true, has_long_writes, target_file_size, ids, ..self }
    }

    fn without_rules(dice: &mut Dice) -> Self {
        use Fault::*;
        // First, so that a new action or fault does not change which seeds have it.
        let on_redb = dice.one_in(5);
        let mut faults =
            vec![Crash, PowerCut, IoError, FullDisk, LostMessage, Repeat, ClockJump, Stall, Delay, Interrupt];
        faults.retain(|_| dice.one_in(2));
        let mut actions = vec![Action::Append, Action::Maintain];
        for action in Action::WITHOUT_RULES {
            actions.extend(std::iter::repeat_n(action, dice.pick(&[0, 0, 0, 1, 1, 4])));
        }
        let tables: [&[_]; 4] =
            [&["db.split"], &["db.flat"], &["db.split", "db.flat"], &["db.split", "db.split2", "db.flat"]];
        Self {
            clients: 2 + dice.below(5) as usize,
            actions_each: 10 + dice.below(20),
            actions,
            faults,
            steps_per_fault: dice.pick(&[15, 50, 150]),
            steps_per_switch: dice.pick(&[1, 4, 16]),
            tables: dice.pick(&tables).to_vec(),
            retention_ms: dice.pick(&[0, 1_000, 3_600_000]),
            ids: dice.pick(&[12, 12, 200]),
            has_links: !dice.one_in(4),
            on_redb,
            has_rules: false,
            has_long_writes: false,
            target_file_size: None,
            uses_the_past: false,
        }
    }

    /// Whether a writer can outlive its transaction for so long that the cleaner stops looking for its files.
    pub fn may_leave_strays(&self) -> bool {
        let silences = [Fault::Stall, Fault::ClockJump, Fault::FullDisk];
        self.faults.iter().any(|fault| silences.contains(fault))
    }
}
