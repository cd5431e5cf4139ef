def test_daemons_keep_their_order_checks_ports_and_schedules(repo):
    text = """
        [daemons.redis]
        run = "redis-server --port $PORT"
        port = { expect = [6379] }
        ready_output = "Ready"
        [daemons.api]
        run = "node ."
        dir = "api"
        depends = ["redis"]
        env = { REDIS = "redis://localhost:{{ daemons.redis.port }}" }
        ready_http = "http://localhost:3000/health"
        retry = 3
        watch = ["api/src/**"]
        memory_limit = "1GB"
        [daemons.backup]
        run = "./backup"
        cron = { schedule = "0 0 2 * * *" }
    """
    repo.write("pitchfork.toml", text)
    redis, api, backup = repo.take().values()
    assert (redis["ports"], redis["healthCheck"]["pattern"]) == ([6379], "Ready")
    assert "url" not in redis
    assert (api["cwd"], api["dependsOn"], api["watch"]) == ("api", ["redis"], ["src/**"])
    assert (api["url"], api["maxRestarts"]) == ("http://localhost:3000", 3)
    assert repo.env("api") == {"REDIS": "redis://localhost:6379"}
    assert (backup["kind"], backup["schedule"]) == ("task", "0 0 2 * * *")
    assert "not carried over from 'api': memory_limit" in repo.warnings


def test_a_bad_file_is_refused_with_the_cause(repo):
    assert "line 2" in repo.refusal("pitchfork.toml", "[daemons.a]\nrun = npm start\n")
    assert "no-break space" in repo.refusal("pitchfork.toml", "[daemons.a]\nrun\xa0= 'a'")
    assert "no daemon" in repo.refusal("pitchfork.toml", "[daemons.a]\nrun='a'\ndepends=['b']")
