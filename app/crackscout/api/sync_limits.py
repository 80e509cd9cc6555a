"""The limits on what a device sends. They stand apart from `sync`, so that the app opens without the broker."""

from crackscout_edge.system.settings import SyncSettings as SyncSettings
from crackscout_edge.workspace.settings_file import save_sync_limits as save_sync_limits
