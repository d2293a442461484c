"""The dashboard: Dash pages and Plotly figures."""

from wsgiref.types import WSGIApplication

from loopscope.config import Config
from loopscope.store import Store

__all__ = ["create_dashboard"]


def create_dashboard(store: Store, config: Config) -> WSGIApplication:
    import dash

    app = dash.Dash(__name__)
    app.layout = dash.html.Div("Loopscope")
    return app.server
