"""The app's source, read for its controls and for the `Project` methods that they lead to."""

import ast
import inspect
from dataclasses import dataclass

from support import CHECKOUT
from workbench import Project

METHODS = {
    name for name, _ in inspect.getmembers(Project, inspect.isfunction) if not name.startswith("_")
}
_CONTROLS = {
    *("button", "form_submit_button", "download_button", "menu_button", "submit", "ButtonColumn"),
    *("file_uploader", "data_editor", "chat_input", "feedback"),
}
_HANDLERS = {"on_click", "on_change", "on_select", "args", "data"}


def sources():
    files = [*(CHECKOUT / "pages").glob("*.py"), *(CHECKOUT / "workbench" / "app").glob("*.py")]
    return {f"{file.parent.name}/{file.stem}": file.read_text("utf-8") for file in sorted(files)}


def parse(text):
    """A syntax tree whose nodes know their parents."""
    tree = ast.parse(text)
    for node in ast.walk(tree):
        for child in ast.iter_child_nodes(node):
            child.above = node
    return tree


def ancestors(node):
    while node := getattr(node, "above", None):
        yield node


def called(node):
    """The last word of what a call calls, or None."""
    if isinstance(node, ast.Call):
        return getattr(node.func, "attr", getattr(node.func, "id", None))
    return None


@dataclass
class Control:
    name: str
    """Its module and its label, as written."""
    methods: set


class Source:
    def __init__(self, texts):
        self.trees = {name: parse(text) for name, text in texts.items()}
        self._known = {}

    def controls(self):
        for module, tree in self.trees.items():
            for call in ast.walk(tree):
                if called(call) in _CONTROLS and _is_a_widget(call):
                    label = call.args[0]
                    text = label.value if isinstance(label, ast.Constant) else ast.unparse(label)
                    yield Control(f"{module}: {text}", self.reached(_handlers_of(call)))

    def function(self, path):
        module, _, name = path.partition(":")
        [found] = [node for node in self.trees[module].body if getattr(node, "name", "") == name]
        return found

    def reached(self, starts):
        """The methods that this code can call, other than to draw the page."""
        found, seen, waiting = set(), set(), list(starts)
        while waiting:
            node = waiting.pop()
            if node in seen or called(node) == "query":
                continue
            seen.add(node)
            if isinstance(node, ast.Attribute) and _is_project(node.value):
                found |= {node.attr} & METHODS - {"using"}  # It only sets a call up.
            waiting += [*ast.iter_child_nodes(node), *self._meanings(node)]
        return found

    def _meanings(self, node):
        """What a name stands for: a function, an assigned value or a caller's argument."""
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            return self._defined(f"app/{node.value.id}", node.attr) if node.value.id != "ui" else []
        if not isinstance(node, ast.Name):
            return []
        scopes = (a for a in ancestors(node) if isinstance(a, ast.FunctionDef | ast.Module))
        return next(filter(None, (self._in_scope(scope, node.id) for scope in scopes)), [])

    def _in_scope(self, scope, name):
        if (scope, name) not in self._known:
            self._known[scope, name] = [*self._bindings(scope, name), *_arguments(scope, name)]
        return self._known[scope, name]

    def _defined(self, module, name):
        return self._in_scope(self.trees[module], name) if module in self.trees else []

    def _bindings(self, scope, name):
        for node in _own_statements(scope):
            if isinstance(node, ast.FunctionDef) and node.name == name:
                yield node
            elif isinstance(node, ast.ImportFrom) and name in [each.name for each in node.names]:
                yield from self._defined("/".join(node.module.split(".")[1:]), name)
            elif isinstance(node, ast.For) and _names(node.target, name):
                yield node.iter
            # What a call returned was worked out before the click.
            elif isinstance(node, ast.Assign) and _names(node.targets[0], name):
                yield from [] if isinstance(node.value, ast.Call) else [node.value]


def _own_statements(scope):
    """Not those inside the functions that it defines."""
    for node in ast.iter_child_nodes(scope):
        if not isinstance(node, ast.expr):
            yield node
            yield from () if isinstance(node, ast.FunctionDef) else _own_statements(node)


def _is_a_widget(call):

    return bool(call.args) and isinstance(call.func, ast.Attribute)


def _handlers_of(call):
    """Its callbacks, and whatever an `if` on its value guards."""
    found = [*call.args[1:], *(each.value for each in call.keywords if each.arg in _HANDLERS)]
    statement = next(node for node in ancestors(call) if isinstance(node, ast.stmt))
    tests = [statement] if isinstance(statement, ast.If) else []
    scope = next(a for a in ancestors(call) if isinstance(a, ast.FunctionDef | ast.Module))
    if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
        tests = [n for n in ast.walk(scope) if isinstance(n, ast.If) and _names(n.test, target.id)]
    for test in tests:
        leaves = isinstance(test.test, ast.UnaryOp) and isinstance(test.body[-1], ast.Return)
        later = [n for n in ast.walk(scope) if getattr(n, "lineno", 0) > test.end_lineno]
        found += later if leaves else test.body
    return found


def _arguments(scope, name):
    """What the module's own calls pass for a function's parameter."""
    parameters = [each.arg for each in scope.args.args] if hasattr(scope, "args") else []
    if name in parameters:
        *_, module = ancestors(scope)
        for call in ast.walk(module):
            if called(call) == scope.name:
                given = call.args[parameters.index(name) :][:1]
                yield from (each for each in given if not isinstance(each, ast.Call))


def _names(node, name):
    return any(isinstance(each, ast.Name) and each.id == name for each in ast.walk(node))


def _is_project(node):
    return ast.unparse(node) in ("Project", "project", "project()", "ui.project()")
