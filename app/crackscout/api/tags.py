"""What frames show and where they belong: tags, sites, dates and rigs."""

from crackscout_edge.workspace.facts import recent_tags as recent_tags
from crackscout_edge.workspace.facts import remember_tags as remember_tags
from crackscout_edge.workspace.rigs import save_rig as save_rig
from crackscout_edge.workspace.rigs import tags_of_rig as tags_of_rig
from crackscout_edge.workspace.tags import move_frames as move_frames
from crackscout_edge.workspace.tags import tag_frames as tag_frames
from crackscout_edge.workspace.tags import tag_from_table as tag_from_table
