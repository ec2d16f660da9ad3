"""Saved detection rules."""

from typing import TYPE_CHECKING, Any

from workbench.api.base import ProjectBase
from workbench.core.errors import WorkbenchError
from workbench.core.rules import Rule, RuleSettings, rule_from
from workbench.core.store import column

if TYPE_CHECKING:
    import pandas as pd

    from workbench.core.rules.applying import Preview

_COLUMNS = ["name", "kind", "looks_for", "include_passes", "matches", "dismissed"]


class RuleMethods(ProjectBase):
    def rules(self) -> "pd.DataFrame":
        """The saved rules, how many traces each matches, and how many of those were dismissed."""
        import pandas as pd

        self._apply_rules()
        with self.store.read() as db:
            counted = db.execute("""
                SELECT rule, count(*), count(*) FILTER (decision = 'dismissed')
                FROM rule_matches LEFT JOIN current_reviews USING (key) GROUP BY rule
            """).fetchall()
        counts = {name: numbers for name, *numbers in counted}
        rows = [
            (r.name, r.kind, r.describe(), r.include_passes, *counts.get(r.name, (0, 0)))
            for r in self._saved_rules()
        ]
        return pd.DataFrame(rows, columns=_COLUMNS)

    def preview_rule(
        self, kind: str, *, limit: int | None = 20, whole: bool = False, **options: Any
    ) -> "Preview":
        """What a rule would flag among the latest 5,000 traces, or with `whole` among all.

        The options are those of `add_rule`.
        """
        from workbench.core.rules.applying import preview

        self._apply_rules()
        rule = self._rule(kind, **options)
        return preview(self.store, rule, limit or None, whole=whole, progress=self.progress)

    def add_rule(self, kind: str, **options: Any) -> Rule:
        """Save a rule and apply it, such as `add_rule("phrase", phrases=["I cannot help"])`.

        The kinds are tool_error, loop, empty_answer, cut_off, phrase, pattern, score and latency.
        The options are the fields of `Rule`; the name defaults to the kind, numbered if need be.
        """
        self.store.require_writable()
        rule, saved = self._rule(kind, **options), self._saved_rules()
        names = {other.name for other in saved}
        if options.get("name") and rule.name in names:
            raise WorkbenchError(f"There is already a rule {rule.name}.", "Choose another name.")
        for other in saved:
            if other.model_dump(exclude={"name"}) == rule.model_dump(exclude={"name"}):
                raise WorkbenchError(f"The rule {other.name} already looks for this.")
        choices = (rule.name, *(f"{rule.name}_{n}" for n in range(2, len(names) + 2)))
        rule.name = next(name for name in choices if name not in names)
        self._save_rules([*saved, rule])
        return rule

    def remove_rule(self, name: str) -> Rule:
        """Delete a rule. Traces that only it flagged are no longer failures, unless confirmed."""
        self.store.require_writable()
        rule = self._rule_named(name)
        self._save_rules([other for other in self._saved_rules() if other != rule])
        return rule

    def rule_matches(self, name: str, *, limit: int | None = None) -> "pd.DataFrame":
        """The traces that a saved rule flags, latest first. `attrs["total"]` ignores `limit`."""
        self._rule_named(name)
        self._apply_rules()
        return self._page(
            "SELECT trace_id, review, message AS evidence, input, output, count(*) OVER () AS total"
            " FROM rule_matches JOIN flagged_rows USING (key) WHERE rule = $rule"
            " ORDER BY position DESC",
            {"rule": name},
            limit,
        )

    def score_names(self) -> "pd.DataFrame":
        """The scores and metrics that a rule can set a limit on, with their ranges."""
        from workbench.core.rules.applying import SCORE_RANGES

        return self._frame(SCORE_RANGES)

    def tool_names(self) -> list[str]:
        """Every tool that a stored trace calls."""
        with self.store.read() as db:
            return column(db, "SELECT DISTINCT unnest(tools) FROM traces ORDER BY 1")

    def _rule(self, kind: str, **options: Any) -> Rule:
        # Stored traces hold stand-ins, so a phrase with an address must hold the same one.
        rule, redactor = rule_from(kind, **options), self.redactor()
        rule.name, rule.phrases = redactor.redact([rule.name, rule.phrases])
        if redactor.findings(rule.pattern):
            raise WorkbenchError(
                "The pattern holds a secret or a personal value, which no stored trace does.",
                "Give it as a phrase: that is redacted the way the traces were.",
            )
        return rule

    def _rule_named(self, name: str) -> Rule:
        saved = {rule.name: rule for rule in self._saved_rules()}
        if name not in saved:
            hint = f"Choose from {', '.join(saved)}." if saved else "None is saved."
            raise WorkbenchError(f"There is no rule {name}.", hint)
        return saved[name]

    def _saved_rules(self) -> list[Rule]:
        return self.store.config.read("rules", RuleSettings).saved

    def _save_rules(self, rules: list[Rule]) -> None:
        self.store.config.write("rules", RuleSettings(saved=rules))
        self._apply_rules()

    def _apply_rules(self) -> None:
        from workbench.core.rules.applying import apply_rules

        apply_rules(self.store, self.progress)
