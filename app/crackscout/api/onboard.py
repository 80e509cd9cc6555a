"""The headless service of an aircraft or rig."""

from crackscout.services.onboard.config import OnboardConfig as OnboardConfig
from crackscout.services.onboard.service import run_onboard as run_onboard
