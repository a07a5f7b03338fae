use super::Symptom::*;
use super::*;

#[rustfmt::skip]
const WORDED: &[(Symptom, &str, &str)] = &[
    (Refused, "api:8080", r#"2026/01/02 10:11:12 main.go:42: Get "http://api:8080/v1": dial tcp 10.96.3.4:8080: connect: connection refused"#),
    (NoSuchName, "carts", "dial tcp: lookup carts on 10.96.0.10:53: no such host"),
    (LookupFailed, "db", "dial tcp: lookup db on 10.96.0.10:53: read udp 10.1.0.7:41234->10.96.0.10:53: i/o timeout"),
    (Reset, "10.96.3.4:6379", "read tcp 10.1.0.7:50112->10.96.3.4:6379: read: connection reset by peer"),
    (Refused, "10.96.9.1:7070", r#"{"error":"rpc error: code = Unavailable desc = \"transport: Error while dialing: dial tcp 10.96.9.1:7070: connect: connection refused\"","host":"shop:80"}"#),
    (Refused, "10.96.9.1:3550", r#"details = "failed to connect to all addresses; last error: UNKNOWN: ipv4:10.96.9.1:3550: Failed to connect to remote host: Connection refused""#),
    (NoSuchName, "catalog:3550", "14 UNAVAILABLE: Name resolution failed for target dns:catalog:3550"),
    (Refused, "api:80", "ConnectionError: HTTPConnectionPool(host='api', port=80): Max retries exceeded with url: / (Caused by NewConnectionError('Failed to establish a new connection: [Errno 111] Connection refused'))"),
    (NoSuchName, "postgress", r#"psycopg2.OperationalError: could not translate host name "postgress" to address: Name or service not known"#),
    (Refused, "db:5432", r#"connection to server at "db" (10.96.0.12), port 5432 failed: Connection refused"#),
    (Refused, "db", "could not connect to server: Connection refused\n\tIs the server running on host \"db\" (10.96.0.12) and accepting"),
    (Refused, "cache:6379", "redis.exceptions.ConnectionError: Error 111 connecting to cache:6379. Connection refused."),
    (Refused, "mysql", r#"OperationalError: (2003, "Can't connect to MySQL server on 'mysql' ([Errno 111] Connection refused)")"#),
    (NoSuchName, "mysq1", "ERROR 2005 (HY000): Unknown MySQL server host 'mysq1' (-2)"),
    (Refused, "10.96.0.12:5432", "ConnectionRefusedError: [Errno 111] Connect call failed ('10.96.0.12', 5432)"),
    (NoSuchName, "orders.shop", "Caused by: java.net.UnknownHostException: orders.shop"),
    (NoSuchName, "orders", "java.net.UnknownHostException: orders: Name or service not known"),
    (Refused, "db:5432", "org.postgresql.util.PSQLException: Connection to db:5432 refused. Check that the hostname and port are correct"),
    (Refused, "redis:6379", "AnnotatedConnectException: Connection refused: redis/10.96.0.20:6379"),
    (Failed, "kafka:9092", "WARN Connection to node -1 (kafka/10.96.0.30:9092) could not be established. Broker may not be available."),
    (Refused, "127.0.0.1:27017", "Error: connect ECONNREFUSED 127.0.0.1:27017"),
    (Refused, "localhost:5432", "Error: connect ECONNREFUSED ::1:5432"),
    (NoSuchName, "mongo", "Error: getaddrinfo ENOTFOUND mongo"),
    (LookupFailed, "mongo", "Error: getaddrinfo EAI_AGAIN mongo"),
    (NoSuchName, "basket:80", "System.Net.Http.HttpRequestException: Name or service not known (basket:80)"),
    (Failed, "redis-cart:6379", "RedisConnectionException: UnableToConnect on redis-cart:6379/Interactive, Initializing/NotStarted"),
    (NoSuchName, "apii", "curl: (6) Could not resolve host: apii"),
    (Refused, "api:8080", "curl: (7) Failed to connect to api port 8080 after 2 ms: Couldn't connect to server"),
    (TimedOut, "api:8080", "curl: (28) Failed to connect to api port 8080 after 2001 ms: Timeout was reached"),
    (NoSuchName, "apii:8080", "wget: bad address 'apii:8080'"),
    (TimedOut, "api:8080", "Connecting to api:8080 (10.96.3.4:8080)\nwget: download timed out"),
    (NoSuchName, "db.shop.svc.cluster.local", "** server can't find db.shop.svc.cluster.local: NXDOMAIN"),
    (NoSuchName, "api:8080", r#"nginx: [emerg] host not found in upstream "api:8080" in /etc/nginx/conf.d/default.conf:7"#),
    (Refused, "10.96.3.4:8080", r#"connect() failed (111: Connection refused) while connecting to upstream, client: 10.1.0.1, request: "GET / HTTP/1.1", upstream: "http://10.96.3.4:8080/", host: "shop:80""#),
    (Failed, "reviews.shop.svc.cluster.local:9080", r#""GET /reviews/0 HTTP/1.1" 503 UH no_healthy_upstream - "-" outbound|9080||reviews.shop.svc.cluster.local - 10.96.1.1:9080"#),
    (Failed, "db:5432", "db:5432 - no response"),
    (Refused, "user-service:9090", "TSocket::open() connect() <Host: user-service Port: 9090>: Connection refused"),
    (Refused, "db:5432", "WARN NetworkClient:748 - app:sync:42 attempt:2 dial tcp db:5432: connection refused"),
    (Waiting, "db", "waiting for db..."),
    (ServerError, "api:8080", "HTTPError: 503 Server Error: Service Unavailable for url: http://api:8080/cart"),
];

#[test]
fn reads_the_common_clients() {
    let misread = WORDED.iter().filter_map(|(symptom, address, text)| {
        let log = Log::new("log", text);
        let calls = failed_calls(&log, 10);
        let read = calls
            .first()
            .map(|call| (call.symptom, call.addresses.first().or(call.word.as_ref()).map(Address::to_string)));
        (read != Some((*symptom, Some((*address).to_owned())))).then(|| format!("{read:?} from {text}"))
    });
    assert_eq!(misread.collect::<Vec<_>>(), Vec::<String>::new());
}

#[test]
fn a_call_is_over_once_the_program_gets_through_to_that_address() {
    for (later, is_over) in [
        ("connected to db:5432", true),
        ("database connection established", true),
        ("connected to cache:6379", false),
        ("still not connected", false),
        ("GET /healthz 200", false),
    ] {
        let log = Log::new("log", &format!("dial tcp db:5432: connect: connection refused\n{later}"));
        assert_eq!(failed_calls(&log, 10)[0].is_over(&log), is_over, "{later}");
    }
}
