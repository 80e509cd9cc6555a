from crackscout_edge.system.csv_tables import read_table


def test_a_value_that_starts_with_a_hash_is_no_comment(tmp_path):
    (table := tmp_path / "tags.csv").write_text("element,file\n# from the site notes\n#3 pier,a.jpg\n")
    assert read_table(table, ["file"]) == [{"element": "#3 pier", "file": "a.jpg"}]
    assert read_table(table, ["file"], has_comments=True) == []
