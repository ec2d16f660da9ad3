"""Running commands in the test's own process."""

import json

from workbench.cli import app


class Cli:
    def __init__(self, runner):
        self._runner = runner

    def __call__(self, *words, code=0, project=None, input=None):
        """The result, with `stdout` and `stderr`, of a command that exits with `code`."""
        words = [*(["--project", project.root] if project else []), *words]
        result = self._runner.invoke(app, list(map(str, words)), input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def json(self, *words, **settings):
        return json.loads(self(*words, "--json", **settings).stdout)
