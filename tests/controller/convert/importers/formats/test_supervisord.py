FILE = "supervisord.conf"


def test_programs_keep_their_order_restarts_and_stops(repo):
    services = repo.preview(
        FILE,
        """
        [supervisord]
        environment=SHARED="1"
        [program:api]
        command=./api --share 5%% ; a comment
        directory=%(here)s/api
        environment=A="x,y",
            B=2
        autorestart=true
        stopsignal=QUIT
        stopwaitsecs=3
        stopasgroup=true
        user=www
        [program:setup]
        Command: ./setup
        priority=1
        startsecs=0
        autorestart=false
        [group:site]
        programs=api
        [eventlistener:mail]
        command=crashmail
        """,
    )
    api, setup = services.values()
    assert (api["command"], api["cwd"], api["groups"]) == ("./api --share 5%", "api", ["site"])
    assert api["env"] == {"SHARED": "1", "A": "x,y", "B": "2"}
    assert (api["restartStrategy"], api["stopSignal"], api["stopTimeoutMs"]) == (
        "always",
        "SIGQUIT",
        3000,
    )
    assert api["dependsOn"] == [{"service": "setup", "condition": "order"}]
    assert (setup["kind"], setup["stopScope"]) == ("task", "leader")
    assert "[program:api]: user" in repo.warnings
    assert "[eventlistener:mail] is not carried over" in repo.warnings


def test_variables_are_read_at_the_start_and_no_other_shell_syntax_acts(repo):
    repo.take(
        FILE,
        """
        [program:a]
        command=printf [%%s] %(ENV_X)s "%(ENV_X)s" $HOME * %(ENV_OWN)s
        environment=OWN="<%(ENV_Y)s>"
        """,
    )
    assert repo.printed("a", X="1 2", Y="y") == "[1][2][1 2][$HOME][*][<y>]"


def test_copies_are_replicas_unless_their_number_tells_them_apart(repo):
    repo.write(
        "conf.d/a.conf",
        """
        [program:same]
        command=./same
        numprocs=3
        process_name=%(program_name)s_%(process_num)s
        [program:each]
        command=./each 80%(process_num)02d
        numprocs=2
        numprocs_start=1
        process_name=%(program_name)s_%(process_num)s
        """,
    )
    services = repo.preview(FILE, "[include]\nfiles = conf.d/*.conf")
    assert services.pop("same")["replicas"] == 3
    commands = {name: service["command"] for name, service in services.items()}
    assert commands == {"each_1": "./each 8001", "each_2": "./each 8002"}


def test_a_lone_percent_sign_is_refused_with_its_line(repo):
    assert "line 2: command of [program:a] has a %" in repo.refusal(
        FILE, "[program:a]\ncommand=date +%Y"
    )
