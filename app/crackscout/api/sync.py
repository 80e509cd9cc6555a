"""Moving frames to the station and models back, over a link or a USB drive."""

from crackscout.services.station import Station as Station
from crackscout.services.station import receive_through_folder as receive_through_folder
from crackscout.services.sync import SyncReport as SyncReport
from crackscout.services.sync import sync as sync
from crackscout.services.sync import sync_through_folder as sync_through_folder
