"""Starting the server, with Streamlit's unsafe defaults turned off."""

import ipaddress
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.core.errors import WorkbenchError

PASSWORD_VARIABLE = "WORKBENCH_PASSWORD"


@dataclass(frozen=True)
class Access:
    """What visitors may do."""

    read_only: bool = False
    remote: bool = False
    password: str | None = None

    @classmethod
    def for_host(cls, host: str, *, read_only: bool, allow_edits: bool) -> "Access":
        remote, password = not _is_loopback(host), os.environ.get(PASSWORD_VARIABLE) or None
        if remote and not password:
            raise WorkbenchError(
                f"Serving on {host} would show your traces to other machines.",
                f"Set a password in {PASSWORD_VARIABLE} first.",
            )
        return cls(read_only or (remote and not allow_edits), remote, password)


@dataclass
class Served:
    """What this process serves. The shell reads it on every visit."""

    root: Path
    access: Access


served = Served(Path(), Access())

_THEME = {
    "baseRadius": "0.45rem",
    "baseFontSize": 15,
    "headingFontSizes": ["1.7rem", "1.3rem", "1.1rem", "1rem"],
    "headingFontWeights": [650, 620, 600, 600],
    "metricValueFontSize": "1.8rem",
    "paddingTop": "0.75rem",
    "paddingBottom": "1rem",
    "light.primaryColor": "#4f5fe0",
    "light.secondaryBackgroundColor": "#f3f4f8",
    "light.textColor": "#1d2030",
    "dark.primaryColor": "#6674f0",
    "dark.backgroundColor": "#12141c",
    "dark.secondaryBackgroundColor": "#1e212d",
}


def launch(root: Path, access: Access, *, host: str, port: int | None, open_browser: bool) -> None:
    import streamlit as st
    from streamlit import net_util

    served.root, served.access = root, access
    # Streamlit asks a web service for this machine's address, and has no setting to stop it.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    config: dict[str, Any] = {
        "server.address": host,
        "server.allowedHosts": [] if access.remote else ["localhost", "127.0.0.1", "[::1]", host],
        "server.headless": not (open_browser and sys.stdout.isatty()),
        "server.showEmailPrompt": False,
        "server.enableCORS": True,
        "server.enableXsrfProtection": True,
        "server.enableAgentApi": False,
        "server.fileWatcherType": "none",
        "server.maxUploadSize": 1024,
        "browser.gatherUsageStats": False,
        "client.showErrorDetails": "none",
        "client.showErrorLinks": False,
        "client.toolbarMode": "viewer",
        "logger.enableRich": False,
        "runner.magicEnabled": False,
    }
    config |= {f"theme.{name}": value for name, value in _THEME.items()}
    config |= {"server.port": port} if port else {}
    st.App(Path(__file__).with_name("shell.py")).run(config=config)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
