from contextlib import suppress
from datetime import datetime

import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

import crackscout
from crackscout.parsing import parse_offset
from crackscout_edge.ingest.capture import Capture
from crackscout_edge.ingest.tracks.formats import read_track
from crackscout_edge.ingest.tracks.nmea import read_nmea
from crackscout_edge.ingest.tracks.srt import read_srt
from crackscout_edge.ingest.tracks.track import Track, moment_of
from crackscout_edge.system.errors import BadContentError, CrackscoutError
from crackscout_models.synthetic.drive import write_gpx

REAL = {
    "dji_air2s.srt": (
        "2022-08-07 13:40:40.774808",
        {"lat": 41.424724, "lon": 2.234156, "alt_m": 117, "focal_35mm": 24},
    ),
    "dji_matrice300.srt": ("2022-06-21 16:06:17", {"lat": 36.6146, "lon": -6.112, "relative_alt_m": 0.3}),
    "dji_mavic2_style.srt": ("2017-08-05 14:11:51.393525", {"lat": -20.2533, "lon": 149.0251}),
    "dji_mavic_air_no_gps.srt": ("2018-02-19 08:04:51.265847", {}),
    "dji_mavic_mini.srt": ("None", {"lat": 48.0771, "lon": -121.7458, "relative_alt_m": 200.7}),
    "dji_mavic_pro.srt": ("2017-08-05 14:11:50", {"lat": -20.2533, "lon": 149.0251, "relative_alt_m": 1.9}),
    "dji_mini5pro_redacted.srt": (
        "2026-05-27 13:14:22.911000",
        {"lat": 53.365108, "lon": 6.460719, "alt_m": -122.769, "relative_alt_m": 6, "focal_35mm": 24},
    ),
    "dji_neo2_no_gps_redacted.srt": ("2026-05-31 16:15:29.797000", {"relative_alt_m": 0.4}),
    "dji_phantom4_rtk.srt": (
        "None",
        {"lat": -34.237922, "lon": -58.851745, "relative_alt_m": 85.8, "pitch_deg": -24.4, "yaw_deg": 110.4},
    ),
    "dji_flight_log.csv": ("None", {"lat": -44.69009395, "lon": 170.42456545}),
    "track_milliseconds.nmea": ("2007-08-17 09:31:56+00:00", {"lat": 53.5567283, "lon": 9.8655733, "alt_m": 47.5}),
    "track_milliseconds_converted.gpx": (
        "2007-08-17 09:31:56.500000+00:00",
        {"lat": 53.5567283, "lon": 9.8655733, "alt_m": 47.5},
    ),
    "track_san_francisco.gpx": ("2025-03-14 07:00:00+00:00", {"lat": 37.793585, "lon": -122.461396, "alt_m": 94.75}),
}


def test_every_real_track_starts_where_and_when_it_says_and_stays_nearby(data):
    assert {path.name for path in (data / "cameras/sidecars").iterdir()} == REAL.keys()
    for name, (start, first) in REAL.items():
        track = read_track(data / "cameras/sidecars" / name)
        assert str(track.started_at if track.clock == "video" else moment_of(track.seconds[0], track.clock)) == start, (
            name
        )
        # GPSBabel gave the first two fixes one time, and the later one stands.
        assert track.values[0] == pytest.approx(first, abs=0.31 if "converted" in name else 1e-6), name
        assert len(track.seconds) > 1
        for field in {"lat", "lon"} & first.keys():
            assert [values[field] for values in track.values] == pytest.approx(
                [first[field]] * len(track.values), abs=0.05
            )


def test_values_are_interpolated_the_short_way_round_but_not_over_a_long_gap():
    track = Track.of(
        "video", [(0, {"lon": 179, "yaw_deg": 350}), (10, {"lon": -177, "yaw_deg": 30}), (100, {"lon": 0})]
    )
    assert track.at(5) == pytest.approx({"lon": -179, "yaw_deg": 10})
    assert (track.at(50), track.at(-9), track.at(101)) == ({}, {}, {"lon": 0})


@pytest.mark.parametrize(
    "text",
    [
        "time,lat,lon,alt\n2026-06-30T10:00:00Z,47.5,8.25,400\n2026-06-30T10:00:02Z,47.6,8.25,400",
        "\ufeffFlight 3\r\n\r\nTime (UTC);LATITUDE;Longitude;Altitude [m]\r\n"
        "30.06.2026 10:00:00;47,5;8,25;400\r\n;;;\r\n30.06.2026 10:00:02;47,6;8,25;400",
        "Date\tUTC\tlat\tlng\talt_ft\n"
        "6/30/2026\t10:00:00 AM\t47.5\t8.25\t1,312.336\n6/30/2026\t10:00:02 AM\t47.6\t8.25\t1312.336",
        "timestamp,latitude,longitude,ele\n1782813602000,47.6,8.25,400\n1782813601000,0,0,0\n1782813600000,47.5,8.25,400",
        "datetime,lat,lon,alt\n2026:06:30 12:00:00+02:00,47.5,8.25,400\n2026/06/30 12:00:02+02:00,47.6,8.25,400",
    ],
)
def test_a_table_as_people_save_it_gives_the_same_track(tmp_path, text):
    (tmp_path / "track.csv").write_bytes(text.encode())
    track = read_track(tmp_path / "track.csv")
    assert track.clock == "utc"
    assert track.at(datetime.fromisoformat("2026-06-30T10:00:01+00:00").timestamp()) == pytest.approx(
        {"lat": 47.55, "lon": 8.25, "alt_m": 400}
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,lat,lon\n03/04/2026 10:00,47,8", "day first or month first"),
        ("time,lat,lon\n10:00:00,47,8", "lacks its date"),
        ("time,lat,lon\n1,47,5,8,25", "more values than"),
        ("time,lat,lon\n1,5260000,440000", "not a latitude"),
        ("time,lat,lon\n1,north,8", "'north' in the column 'lat'"),
        ("time,lat,lon\n46203.41666,47,8\n46203.41668,47,8", "spreadsheet's day number"),
        ("lat,lon\n47,8", "no column of times"),
        ("time,x,y\n1,47,8", "no header"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "track.csv").write_text(text)
    with pytest.raises(BadContentError, match=cause):
        read_track(tmp_path / "track.csv")


def test_nmea_crosses_midnight_and_passes_over_bad_sentences():
    track = read_nmea(
        "$GPGGA,235959,4730.0,N,00815.0,W,1,06,1.7,47.5,M,46.0,M,,\n$GPGGA,000000,0000.0,N,00000.0,E,0,00,,,M,,M,,\n"
        "$GPRMC,000001,A,4730.0,S,00815.0,W,0,0,010726,,\n$GPRMC,000002,A,1111.0,S,00815.0,W,0,0,010726,,*00\n\xff\xfe"
    )
    assert [str(moment_of(second, "utc"))[5:19] for second in track.seconds] == ["06-30 23:59:59", "07-01 00:00:01"]
    assert [(values["lat"], values["lon"]) for values in track.values] == [(47.5, -8.25), (-47.5, -8.25)]


WORDS = [
    "00:00:01,000 -->",
    "\n",
    "\n\n",
    "GPS(",
    "G.PRY (",
    "latitude:",
    "longitude:",
    "H ",
    "focal_len:",
    "2026-13-40 25:00:00",
]
WORDS += ["$GPGGA", "$GPRMC", ",", ",", "A", "N", "1", "-200", "0", "47.5", "120000", "010726", "9" * 400, "M"]


@given(st.lists(st.sampled_from(WORDS), max_size=30).map("".join), st.sampled_from([read_srt, read_nmea]))
def test_any_text_gives_valid_values_or_a_refusal(text, read):
    with suppress(BadContentError):
        for values in read(text).values:
            capture = Capture(**values)
            assert (capture.lat is None) == (capture.lon is None)


def test_a_track_geotags_photos_and_a_corrected_offset_moves_them(workspace, flight, tmp_path):
    exif = PIL.Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2026:06:01 12:00:10"
    PIL.Image.open(flight[1].path).save(tmp_path / "phone.jpg", exif=exif)
    track = write_gpx(tmp_path / "walk.gpx", ("2026-06-01T10:00:00Z", 50, 7), ("2026-06-01T10:00:20Z", 50.002, 7))
    for offset, lat in (None, 50.001), (parse_offset("+02:00:05"), 50.0005):
        assert crackscout.scan(workspace, [tmp_path, flight[1].path], track=track, clock_offset_s=offset).geotagged == 1
        assert sorted(row["lat"] for row in crackscout.list_frames(workspace)) == pytest.approx([47, lat], abs=1e-7)
    all_day = write_gpx(tmp_path / "day.gpx", ("2026-06-01T06:00:00Z", 50, 7), ("2026-06-01T16:00:00Z", 51, 7))
    with pytest.raises(CrackscoutError, match="no time zone"):
        crackscout.scan(workspace, tmp_path, track=all_day)
