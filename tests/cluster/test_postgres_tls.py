"""Each URL is given to psql and to txnstore, and both must do what the test expects."""

import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from postgres import Postgres
from serving import run

AUTHORITY = "basicConstraints=critical,CA:TRUE"
RULES = """
    host all hive 127.0.0.1/32 trust
    hostssl all encrypted 127.0.0.1/32 trust
    hostnossl all plain 127.0.0.1/32 trust
    hostssl all certified 127.0.0.1/32 cert
"""
# Kinds of revocation list, by the extension that limits what they cover.
LISTS = {
    "for_authorities": "issuingDistributionPoint=critical,onlyCA:TRUE",
    "for_one_reason": "issuingDistributionPoint=critical,onlysomereasons:keyCompromise",
    "second_part": "issuingDistributionPoint=critical,fullname:URI:http://127.0.0.1/2.crl",
    "first_part": "issuingDistributionPoint=critical,fullname:URI:http://127.0.0.1/1.crl",
    "unknown_extension": "1.2.3.4=critical,ASN1:NULL",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("certificates")

    def openssl(arguments):
        subprocess.run(["openssl", *arguments.split()], cwd=directory, check=True, capture_output=True)

    def issue(name, issuer, *extensions, subject="localhost", days=9, key="ec -pkeyopt ec_paramgen_curve:prime256v1"):
        openssl(f"req -new -nodes -text -newkey {key} -out {name}.csr -keyout {name}.key -subj /CN={subject}")
        (directory / "extensions").write_text("\n".join(extensions))
        signer = f"-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial" if issuer else f"-signkey {name}.key"
        more = "-extfile extensions" if extensions else ""
        openssl(f"x509 -req -in {name}.csr -text -days {days} {signer} {more} -out {name}.crt")
        if issuer not in (None, "root"):
            with (directory / f"{name}.crt").open("a") as chain:
                chain.write((directory / f"{issuer}.crt").read_text())

    # The recipes of "Creating Certificates" in PostgreSQL's manual.
    openssl("req -new -x509 -days 9 -nodes -text -out self.crt -keyout self.key -subj /CN=localhost")
    issue("root", None, AUTHORITY, subject="root", key="rsa:2048")
    issue("direct", "root", key="rsa:2048")
    issue("middle", "root", f"{AUTHORITY},pathlen:0", subject="middle")
    issue("chained", "middle")

    issue("client", "root", subject="certified")
    issue("named", "root", "subjectAltName=DNS:*.db.test,IP:127.0.0.1")
    issue("expired", "root", days=-1)
    issue("for_clients", "root", "extendedKeyUsage=clientAuth")
    issue("unknown_extension", "root", "1.2.3.4=critical,ASN1:NULL")
    issue("namesake", None, AUTHORITY, subject="root")
    issue("from_namesake", "namesake")
    issue("from_no_authority", "client")
    issue("too_deep", "middle", AUTHORITY, subject="deep")
    issue("from_too_deep", "too_deep")
    issue("limited", "root", AUTHORITY, "nameConstraints=critical,permitted;DNS:db.test", subject="limited")
    issue("inside_limit", "limited", "subjectAltName=DNS:a.db.test", subject="a.db.test")
    issue("outside_limit", "limited", "subjectAltName=DNS:localhost")
    issue("subject_outside_limit", "limited", "subjectAltName=IP:127.0.0.1", subject="other.test")
    issue("mail_limited", "root", AUTHORITY, "nameConstraints=critical,permitted;email:db.test", subject="mail")
    issue("mail_outside_limit", "mail_limited", "subjectAltName=DNS:a.db.test", subject="a/emailAddress=a@other.test")
    issue("for_netscape_clients", "root", "nsCertType=client")
    issue("proxy", "root", "proxyCertInfo=language:id-ppl-anyLanguage")
    issue("from_another_key", "root", "authorityKeyIdentifier=DER:30:04:80:02:01:02")
    names = b"\x30\x10\x82\x03a\0b\x82\x09localhost"
    issue("with_nul", "root", f"subjectAltName=DER:{names.hex()}")
    issue("with_policy", "root", AUTHORITY, "inhibitAnyPolicy=critical,0", subject="policy")
    issue("under_policy", "with_policy", "crlDistributionPoints=URI:http://127.0.0.1/1.crl")
    issue("no_lister", "root", AUTHORITY, "keyUsage=keyCertSign", subject="no_lister")
    issue("from_no_lister", "no_lister")

    (directory / "index").touch()
    (directory / "number").write_text("01\n")
    sections = "[ca]\ndefault_ca=a\n[a]\ndatabase=index\ncrlnumber=number\ndefault_md=sha256\n"
    (directory / "ca.cnf").write_text(sections + "".join(f"[{name}]\n{line}\n" for name, line in LISTS.items()))

    def join(name, *parts):
        (directory / name).write_text("".join((directory / part).read_text() for part in parts))

    def list_beside_the_roots(name, issuer, more=""):
        openssl(f"ca -config ca.cnf -cert {issuer}.crt -keyfile {issuer}.key -gencrl -crldays 9 {more} -out own.crl")
        join(f"{name}.crl", "own.crl", "empty.crl")

    authority = "ca -config ca.cnf -cert root.crt -keyfile root.key"
    openssl(f"{authority} -gencrl -crldays 9 -crl_lastupdate 20200101000000Z -out empty.crl")
    list_beside_the_roots("no_lister", "no_lister")
    for name in LISTS:
        list_beside_the_roots(name, "with_policy", f"-crlexts {name}")
    openssl(f"{authority} -revoke direct.crt")
    openssl(f"{authority} -gencrl -crldays 9 -out direct.crl")
    join("root_with_list.crt", "root.crt", "direct.crl")
    (directory / "lists").mkdir()
    join("lists/direct.crl", "direct.crl")
    openssl("rehash lists")
    return directory


@pytest.fixture(scope="module")
def server(files):
    with Postgres(durable=False) as server:
        server.put("pg_hba.conf", RULES)
        server.put("root.crt", (files / "root.crt").read_text())
        server.configure(ssl=True, ssl_ca_file="root.crt")
        server.sql("".join(f"create user {user} superuser;" for user in ["encrypted", "plain", "certified"]))
        yield server


@pytest.fixture(autouse=True)
def home(files, tmp_path, monkeypatch):
    monkeypatch.chdir(files)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".postgresql").mkdir()
    return tmp_path / ".postgresql"


def present(server, files, name, newest="TLSv1.3"):
    for ending in ["crt", "key"]:
        server.put(f"server.{ending}", (files / f"{name}.{ending}").read_text())
    server.configure(ssl_max_protocol_version=newest)
    server.restart()


def url(server, query):
    host, _, query = query.rpartition("?")
    return f"postgresql://encrypted@{host or 'localhost'}:{server.port}/postgres?hostaddr=127.0.0.1&{query}"


def outcome(url):
    """True if it connects, and otherwise its words."""
    said = run("show", "tables", url, timeout=60).stderr
    return "there is no store" in said or said


def compare(server, expected):
    def check(query):
        ours, wanted = outcome(url(server, query)), expected[query]
        assert server.accepts(url(server, query)) == (wanted is True), query
        assert ours is True if wanted is True else wanted in str(ours), (query, ours)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, expected))


FULL, CA = "sslmode=verify-full&sslrootcert=root.crt", "sslmode=verify-ca&sslrootcert=root.crt"
STRANGER, MISNAMED = "is not from an authority", "does not name the host"
UNCOVERED = "no current revocation list"
CASES = {
    "self": {"sslmode=verify-full&sslrootcert=self.crt": True, FULL: STRANGER, "sslmode=require": True},
    "direct": {
        FULL: True,
        f"other.test?{FULL}": MISNAMED,
        f"other.test?{CA}": True,
        "other.test?sslmode=require&sslrootcert=root.crt": True,
        "sslmode=require&sslrootcert=self.crt": STRANGER,
        "sslmode=verify-ca": "does not exist",
        f"{FULL}&sslcrl=empty.crl": True,
        f"{FULL}&sslcrl=direct.crl": "is revoked",
        f"{FULL}&sslcrldir=lists": "is revoked",
        f"{FULL}&sslcrl=root.crt": "holds no revocation list",
        "sslmode=verify-ca&sslrootcert=root_with_list.crt&sslcrl=empty.crl": "is revoked",
        "ssl_min_protocol_version=TLSv1.3": True,
        "user=plain&sslmode=": "sslmode is disable, allow",
        "user=plain&ssl%6dode=require": "no pg_hba.conf entry",
        "sslmode=allow": True,
        "sslmode=disable": "no pg_hba.conf entry",
        "user=plain": True,
        "user=plain&sslrootcert=self.crt": True,
        "user=plain&sslmode=require": "no pg_hba.conf entry",
        "user=certified": "requires a valid client certificate",
        "user=certified&sslcert=client.crt&sslkey=client.key": True,
        "sslmode=require&sslcert=client.crt&sslkey=named.key": "does not match",
        "sslmode=require&sslcert=client.crt": "needs the private key",
    },
    "chained": {
        FULL: True,
        "sslmode=verify-ca&sslrootcert=middle.crt": STRANGER,
        f"{FULL}&sslcrl=empty.crl": UNCOVERED,
    },
    "named": {f"A.db.test?{FULL}": True, f"127.0.0.1?{FULL}": True, f"a.b.db.test?{FULL}": MISNAMED, FULL: MISNAMED},
    "expired": {CA: "has expired"},
    "for_clients": {CA: "not meant for servers"},
    "unknown_extension": {CA: "unknown critical extension"},
    "from_namesake": {CA: STRANGER},
    "from_no_authority": {CA: "may not issue"},
    "from_too_deep": {CA: "may not issue"},
    "inside_limit": {f"a.db.test?{FULL}": True},
    "outside_limit": {FULL: "NameConstraintViolation"},
    "subject_outside_limit": {CA: "its authority constrains them"},
    "mail_outside_limit": {CA: "its authority constrains them"},
    "for_netscape_clients": {CA: "not meant for servers"},
    "proxy": {CA: "not supported"},
    "from_another_key": {CA: STRANGER},
    "with_nul": {FULL: "has a NUL"},
    "under_policy": {f"{CA}&sslcrl={name}.crl": name == "first_part" or UNCOVERED for name in LISTS},
    "from_no_lister": {CA: True, f"{CA}&sslcrl=no_lister.crl": UNCOVERED},
}


@pytest.mark.parametrize("name", CASES)
def test_a_url_connects_when_libpq_does(server, files, name):
    present(server, files, name)
    compare(server, CASES[name])


def test_the_default_files_and_the_variables_are_those_of_libpq(server, files, home, monkeypatch):
    present(server, files, "direct", newest="TLSv1.2")
    for source, name in {
        "root.crt": "root.crt",
        "client.crt": "postgresql.crt",
        "client.key": "postgresql.key",
    }.items():
        shutil.copy(source, home / name)
    monkeypatch.setenv("PGSSLMODE", "verify-full")
    compare(server, {"user=certified": True, "other.test?user=certified": MISNAMED})
    (home / "postgresql.key").chmod(0o644)
    compare(server, {"user=certified": "others can use the private key"})
    monkeypatch.setenv("PGSSLKEY", "client.key")
    shutil.copy("direct.crl", home / "root.crl")
    compare(server, {"user=certified": "is revoked", "user=certified&sslcrl=empty.crl": True})


def test_no_variable_that_makes_libpq_stricter_is_ignored(server, files, monkeypatch):
    present(server, files, "direct", newest="TLSv1.2")
    for name, value, expected in [
        ("PGSSLCRLDIR", "lists", {CA: "is revoked"}),
        ("PGSSLMINPROTOCOLVERSION", "TLSv1.3", {CA: "ProtocolVersion"}),
        ("PGCHANNELBINDING", "require", {CA: "channel binding"}),
        ("PGREQUIRESSL", "1", {"user=plain": "no pg_hba.conf entry"}),
        ("PGGSSENCMODE", "require", {CA: "not supported"}),
    ]:
        with monkeypatch.context() as environment:
            environment.setenv(name, value)
            compare(server, expected)


def test_direct_negotiation_names_the_protocol():
    """PostgreSQL 17, which is newer than the one here, hangs up otherwise."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("self.crt", "self.key")
    tls.set_alpn_protocols(["postgresql"])
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(60)
        port = listener.getsockname()[1]
        pool.submit(outcome, f"postgresql://u@127.0.0.1:{port}/d?sslmode=require&sslnegotiation=direct")
        with tls.wrap_socket(listener.accept()[0], server_side=True) as connection:
            assert connection.selected_alpn_protocol() == "postgresql"


def test_the_roots_of_the_system_mean_verify_full(server, files, monkeypatch):
    """As in libpq 16, which is newer than the psql here."""
    present(server, files, "direct")
    assert STRANGER in outcome(url(server, "sslrootcert=system"))
    monkeypatch.setenv("SSL_CERT_FILE", "root.crt")
    assert outcome(url(server, "sslrootcert=system")) is True
    assert MISNAMED in outcome(url(server, "other.test?sslrootcert=system"))
    assert "needs sslmode=verify-full" in outcome(url(server, "sslrootcert=system&sslmode=require"))
