"""What a table's change feed must yield, by the states that the model of `test_random_histories.py` went through."""

import collections
import itertools

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import txnstore
from table_model import every

COMING = pa.array(["insert", "update_after"])


class Feed:
    def __init__(self, table, oracle):
        self.table, self.oracle = table, oracle
        #: By commit, each state that it went through. The last is the one that it left.
        self.trail = {}

    def note(self, commit_number, states):
        self.trail.setdefault(commit_number, []).extend(states)

    def require_counts(self, since, inserted, updated, deleted):
        found = self.table.changes(since, columns=[]).to_arrow()["_change"].to_pylist()
        expected = collections.Counter(insert=inserted, update_before=updated, update_after=updated, delete=deleted)
        assert collections.Counter(found) == expected

    def require_replay(self, since, until):
        """The rows at `since` with those that come are the rows at `until` with those that go."""
        print("changes", since, until)
        before, after = self.trail[since][-1], self.trail[until][-1]
        passed = [before, *(state for at, states in self.trail.items() if since < at <= until for state in states)]
        fields = tuple(field for field in after.fields if self.is_steady(field, passed))
        ids = self.returned_ids(since, passed)
        returned = [field.name for field in after.fields if ids & set(every([field]))]
        for name in returned:
            with pytest.raises(txnstore.InvalidArgumentError, match="brought back") as refusal:
                self.table.changes(since, until, columns=[name])
            assert refusal.value.context["column"] == name and since < refusal.value.context["commit"] <= until
        fields = tuple(field for field in fields if field.name not in returned)
        columns = None if fields == after.fields else [field.name for field in fields]
        found = self.table.changes(since, until, columns=columns).to_arrow()
        commits = found["_commit"].to_pylist()
        assert commits == sorted(commits) and all(since < commit <= until for commit in set(commits))
        comes = pc.is_in(found["_change"], COMING)
        found, after = found.drop_columns(["_commit", "_change"]), after.but(fields=fields)
        assert found.schema == after.schema, (found.schema, after.schema)
        if fields:
            before = after.but(rows=self.oracle.fitted(before, fields))
            self.oracle.duck.register("coming", found.filter(comes))
            ours = pa.concat_tables([self.oracle.arrow(after), found.filter(pc.invert(comes))])
            assert not (wrong := self.oracle.difference(ours, f"{before.select()} union all from coming")), wrong
        if columns is not None:
            rest = [field.name for field in self.trail[until][-1].fields if field.name not in returned]
            self.require_whole_or_refused(since, until, rest, len(commits))

    def is_steady(self, column, passed):
        """Whether all that the column has held fits its last type."""
        for new in every([column]).values():
            olds = [every(state.fields).get(new.id) for state in passed]
            for state, old in zip(passed, olds, strict=True):
                if old and self.oracle.loses_values(state.rows, old, new):
                    return False
        return True

    def returned_ids(self, since, passed):
        """The fields that a restore has brought back, among these states from `since` on."""
        earlier = (state for at, states in self.trail.items() if at <= since for state in states)
        known, returned = {field for state in earlier for field in every(state.fields)}, set()
        for old, new in itertools.pairwise(set(every(state.fields)) for state in passed):
            returned |= (new - old) & known
            known |= new
        return returned

    def require_whole_or_refused(self, since, until, columns, count):
        try:
            assert len(self.table.changes(since, until, columns=columns).to_arrow()) == count
        except txnstore.InvalidArgumentError as refusal:
            assert "column" in refusal.context and "earlier schema" in refusal.message, refusal

    def require_gone(self, since):
        with pytest.raises(txnstore.NotFoundError, match="earliest since that works") as refusal:
            self.table.changes(since)
        assert len(self.table.changes(refusal.value.context["oldest_commit"], columns=[]).to_arrow()) == 0
