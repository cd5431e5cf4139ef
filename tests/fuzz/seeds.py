"""Valid files, with as many of their features as fit."""

SERVICE = {
    "name": "web",
    "description": "The site",
    "command": "serve --port {{port}} 'a b' {{services.db.ports.sql}}",
    "cwd": ".",
    "env": {"URL": "{{services.db.url}}/{{NAME}}", "DEBUG": 1},
    "envFiles": [".env"],
    "envAllow": ["N*"],
    "environments": [
        {"reference": "dev", "activateOn": "dev", "overrides": {"n": {"key": "NAME", "value": "x"}}}
    ],
    "dependsOn": [{"service": "db", "condition": "started", "restart": True}],
    "ports": [3000, "auto"],
    "url": "http://localhost:{{port}}",
    "healthCheck": {"type": "http", "path": "/up", "expectedStatus": 200, "interval": 500},
    "parserIds": ["plain"],
    "restartStrategy": "always",
    "restartBackoffMs": 100,
    "stopSignal": "SIGINT",
    "stopCommand": "halt now",
    "groups": ["app"],
    "replicas": 2,
    "watch": ["src/**/*.{py,js}", "!*.tmp"],
    "shortcuts": [{"id": "hi", "label": "Greet", "command": "true"}],
    "createdAt": "2024-01-02T03:04:05.000Z",
}
PARSER = "(raw) => raw"
SCENARIO = {
    "id": "review",
    "name": "review",
    "nodes": [
        {"id": "a", "type": "prompt", "label": "Look", "prompt": "Look.", "groupId": "g"},
        {"id": "b", "type": "prompt", "label": "Tell", "prompt": "Tell.", "contextNodeIds": ["a"]},
    ],
    "edges": [{"id": "e", "source": "a", "target": "b", "description": "always"}],
    "groups": [{"id": "g", "label": "All", "position": {"x": 0, "y": 1.5}, "width": 300}],
}
ENTERPRISE = {
    "id": "shop",
    "name": "shop",
    "leaderId": "lead",
    "teams": [{"id": "t", "name": "Builders"}],
    "people": [
        {"id": "lead", "firstName": "Team", "lastName": "Lead", "age": 40, "prompt": "Lead."},
        {"id": "dev", "firstName": "Web", "lastName": "Tester", "parentId": "lead", "teamId": "t"},
    ],
}
STATE = {
    "projects.json": [{"name": "main", "description": "All of it"}, {"name": "spare"}],
    "services.json": [
        SERVICE,
        {
            "name": "db",
            "command": "db | cat",
            "shell": True,
            "ports": [{"name": "sql", "port": 5432}],
            "healthCheck": {"type": "log", "pattern": "ready (now)?"},
        },
        {"name": "job", "kind": "task", "command": "job", "schedule": "*/5 1-3 * * mon"},
    ],
    "environments.json": [
        {"name": "dev", "variables": {"n": {"key": "NAME", "value": "shop", "secret": False}}},
        {"name": "spare", "variables": {}},
    ],
    "settings.json": {
        "logParsers": [{"id": "plain", "name": "plain", "code": PARSER, "version": 1}],
        "scenarios": [SCENARIO],
        "enterprises": [ENTERPRISE],
        "notifications": {"service_error_log": False},
        "retention": {"logMegabytes": 10, "logDays": 1.5, "eventDays": 3},
    },
    "schema-version.json": {"version": 3},
}

DOTENV = """# a comment
export A=1 # another
B="two\\n${A:-none} $A \\" ${C:+set}"
C='three
lines'
API_TOKEN=`abcdefghijkl`
D=${MISSING-${B}}
"""
PROCFILE = """# processes
web: A=1 bundle exec puma -p $PORT -e ${RACK_ENV:-dev}
worker: cd jobs && ./run "a b" > out.log
release: ./migrate
"""
PACKAGE = {
    "name": "@shop/site",
    "packageManager": "pnpm@9.0.0",
    "workspaces": ["packages/*"],
    "scripts": {"dev": "PORT=3000 vite --port 3000", "dev:api": "node api.js", "start": "node ."},
}
PM2 = {
    "apps": [
        {
            "name": "api",
            "script": "api.js",
            "args": "--port 1 'a b'",
            "node_args": ["--inspect"],
            "cwd": "./api",
            "instances": 2,
            "exec_mode": "cluster",
            "env": {"PORT": 3000, "DB_PASSWORD": "hunter2hunter2"},
            "env_production": {"PORT": 80},
            "watch": ["src"],
            "ignore_watch": ["tmp"],
            "max_restarts": 3,
            "restart_delay": 100,
            "kill_timeout": 1600,
            "min_uptime": "5s",
        },
        {"script": "job.py", "interpreter": "python3", "cron_restart": "0 * * * *"},
    ]
}
PROCESS_COMPOSE = """version: "0.5"
vars: {N: 2}
environment: ["A=1", "B=${A}"]
shell: {shell_command: bash, shell_argument: -c}
processes:
  db: &base
    command: "db --n {{.N}} $$HOME"
    working_dir: ./db
    availability: {restart: on_failure, backoff_seconds: 2, max_restarts: 5}
    shutdown: {signal: 15, timeout_seconds: 3, command: halt}
    readiness_probe:
      http_get: {host: 127.0.0.1, port: 8080, path: /up, scheme: http}
      period_seconds: 1
      failure_threshold: 3
  web:
    <<: *base
    replicas: 2
    namespace: app
    liveness_probe: {exec: {command: "true"}}
    depends_on:
      db: {condition: process_healthy}
  job: {entrypoint: [run, it], ready_log_line: done, disabled: true, schedule: {cron: "0 1 * * *"}}
"""
COMPOSE = """name: shop
services:
  db:
    image: postgres:16
    ports: ["127.0.0.1:5432:5432/tcp", "9000-9001:9000-9001", {target: 80, published: "${P:-81}"}]
    environment: {POSTGRES_PASSWORD: hunter2hunter2}
    healthcheck: {test: [CMD, pg_isready], interval: 1m30s, retries: 3}
    restart: on-failure:3
    stop_grace_period: 20s
  web:
    build: .
    profiles: [app]
    deploy: {replicas: 2}
    depends_on:
      db: {condition: service_healthy}
"""
SUPERVISORD = """[supervisord]
environment=A="1",B='two'
[include]
files = conf.d/*.conf
[group:app]
programs=web,job
[program:web]
command=serve --port 80%(process_num)02d %(ENV_HOME)s ; a comment
process_name=%(program_name)s_%(process_num)s
numprocs=2
directory=%(here)s/web
autorestart=unexpected
startsecs=3
startretries=2
stopsignal=INT
stopwaitsecs=5
priority=10
environment=C="%(here)s",
  D=4
[program:job]
command=job
autostart=false
"""
LOG_LINES = [
    '{"level":30,"time":1700000000000,"msg":"up","err":{"stack":"Error: x\\n at a"},"n":1.5}',
    '{"severity":"ERROR","message":"down","log":{"level":"warn"}}',
    'time=2024-01-02T03:04:05Z level=warn msg="slow \\"query\\"" took=1.5s status=500',
    '127.0.0.1 - - [02/Jan/2024:03:04:05 +0000] "GET /a?b=1 HTTP/1.1" 503 12 "-" "curl/8"',
    "2024-01-02 03:04:05,678 - shop.api - ERROR - it broke\nWARNING:root:careful",
    'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\nKeyError: 1',
    "TypeError: x is not a function\n    at run (a.js:1:2)\nCaused by: java.io.IOException: no",
    "panic: runtime error\n\ngoroutine 1 [running]:\nthread 'main' panicked at a.rs:1:2:",
    "2024-01-02 03:04:05.678 UTC [12] FATAL:  no role\n1:M 02 Jan 2024 03:04:05.678 # Warning",
    "E0102 03:04:05.678901 1 a.go:1] bad\n\x1b[31m[error]\x1b[0m 0 errors\nGET /a 200 1.2 ms - 5",
]
CLAUDE = [
    {"type": "system", "subtype": "init", "session_id": "s", "model": "m", "mcp_servers": [{}]},
    {"type": "system", "subtype": "api_retry", "attempt": 1, "error_status": 500},
    {"type": "stream_event", "event": {"delta": {"type": "text_delta", "text": "Hi"}}},
    {
        "type": "assistant",
        "message": {
            "model": "m",
            "usage": {"input_tokens": 5},
            "content": [
                {"type": "text", "text": "Hi"},
                {"type": "tool_use", "id": "t", "name": "mcp__runeya__status", "input": {}},
            ],
        },
    },
    {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "t"}]}},
    {"type": "result", "is_error": True, "result": "no", "modelUsage": {"m": {"contextWindow": 9}}},
]
CODEX = [
    {"type": "thread.started", "thread_id": "s"},
    {"type": "item.started", "item": {"id": "1", "type": "command_execution", "command": "ls"}},
    {"type": "item.completed", "item": {"id": "2", "type": "file_change", "changes": []}},
    {
        "type": "item.completed",
        "item": {"id": "3", "type": "mcp_tool_call", "server": "s", "tool": "t", "result": "ok"},
    },
    {"type": "item.completed", "item": {"id": "4", "type": "agent_message", "text": "Hi"}},
    {"type": "error", "message": "Reconnecting"},
    {"type": "turn.failed", "error": {"message": "no"}},
]
