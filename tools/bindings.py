"""Write the Unity package's `Events.cs` from the event schema: `make bindings`."""

from sealegs.model_export.native.bindings import csharp_events
from tools.public_data import ROOT

EVENTS_CS = ROOT / "deploy/unity/package/Runtime/Core/Events.cs"

if __name__ == "__main__":
    EVENTS_CS.write_text(csharp_events())
