def test_a_city_sent_through_kafka_equals_its_load_and_sending_it_again_changes_nothing(data, sites):
    files = [data / "gowalla-nyc/posts.csv.gz", "--follows", data / "gowalla-nyc/follows.csv.gz"]
    streamed, loaded = sites(homes_interval=3600), sites()
    streamed.worker()
    assert streamed.json("send", *files)["posts"] == 138_957
    loaded.run("load", *files)
    streamed.drain()
    state = streamed.state("[^ho]*")
    assert state == loaded.state("[^ho]*")
    assert streamed.json("verify", "--sample", 40) == {"checked": 80, "wrong": []}
    assert streamed.heard() == streamed.members()

    told = len(streamed.records("alerts.topk"))
    streamed.run("send", *files)
    streamed.drain()
    assert streamed.state("[^ho]*") == state
    assert len(streamed.records("alerts.topk")) == told
