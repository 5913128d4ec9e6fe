"""TLS, logins and the least rights. The rights are read from docs/operations.md, so they stay as tested."""

import re
from pathlib import Path

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka import admin as acl

from index_store.errors import GeokinError
from stream_app.local.kafka import LocalKafka
from stream_app.local.process import HOST, free_port
from stream_app.local.redis import LocalRedis
from tests.operations.helpers import admin, assert_promises, ensure_topics, last_words
from tests.site import until
from tests.stream.people import crowd

MANUAL = (Path(__file__).parents[2] / "docs/operations.md").read_text()
SECRET = "s3cr3t"  # in every password, right or wrong
WORKER, SENDER = "`worker`, `status`, `rewind`", "`send`, `forget`, `dead-letters resend`"
JAAS = "org.apache.kafka.common.security."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds ca.pem, and server.pem with a key and a certificate for loopback."""
    folder, authority = tmp_path_factory.mktemp("secure"), trustme.CA()
    issued = authority.issue_cert(HOST)
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "server.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
    authority.cert_pem.write_to_path(folder / "ca.pem")
    return folder


@pytest.fixture(scope="module")
def kafka(folder):
    config = {
        "listener.security.protocol.map": "CLIENT:SASL_SSL,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": str(folder / "server.pem"),
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.client.plain.sasl.jaas.config": (
            f'{JAAS}plain.PlainLoginModule required user_admin="{SECRET}-admin";'
        ),
        "listener.name.client.scram-sha-512.sasl.jaas.config": f"{JAAS}scram.ScramLoginModule required;",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:admin;User:ANONYMOUS",  # the second is the broker itself
    }
    with LocalKafka(folder / "kafka", config=config) as server:
        yield server
        server.kill()


@pytest.fixture(scope="module")
def redis(folder):
    port, pem = free_port(), str(folder / "server.pem")
    tls = {"tls-port": str(port), "tls-cert-file": pem, "tls-key-file": pem, "tls-auth-clients": "no"}
    with LocalRedis(folder / "redis", port, tls | {"port": "0", "requirepass": f"{SECRET}-admin"}) as server:
        yield lambda login: f"rediss://{login}@{HOST}:{server.port}/1?ssl_ca_certs={folder / 'ca.pem'}"


@pytest.fixture
def secured(sites, folder, kafka, redis):
    """One namespace as its administrator sees it, and as a user who has no right in Kafka yet."""
    common = {"kafka_security_protocol": "SASL_SSL", "kafka_ca_file": str(folder / "ca.pem")}
    login = {"kafka_username": "admin", "kafka_password": f"{SECRET}-admin"}
    owner = sites(redis(f":{SECRET}-admin"), kafka.bootstrap, **common, **login)
    name, password = owner.namespace, f"{SECRET}-user"
    rule = re.search(r"^ACL SETUSER .*", MANUAL, re.MULTILINE)[0]
    owner.redis.execute_command(*rule.replace("geokin", name).replace("PASSWORD", password).split())
    with admin(owner) as client:
        credential = acl.UserScramCredentialUpsertion(name, acl.ScramMechanism.SCRAM_SHA_512, password)
        client.alter_user_scram_credentials([credential])
    login = {"kafka_username": name, "kafka_password": password, "kafka_sasl_mechanism": "SCRAM-SHA-512"}
    user = sites(redis(f"{name}:{password}"), kafka.bootstrap, namespace=name, **common, **login)
    yield owner, user
    assert not [worker.log for worker in user.workers if SECRET in worker.log]


def grant(owner, *who, but=None):
    """The rights that the manual's table gives to these commands, and no others."""
    rows = re.findall(
        rf"^\| (?:{'|'.join(who)}) \| (\w+) \| (topic|group)s? \| (.*) \|$", MANUAL, re.MULTILINE
    )
    rights = [
        acl.ACL(
            f"User:{owner.namespace}",
            "*",
            acl.ACLOperation[operation.upper()],
            acl.ACLPermissionType.ALLOW,
            acl.ResourcePattern(
                acl.ResourceType[kind.upper()],
                name.replace("geokin", owner.namespace).rstrip("*"),
                acl.ACLResourcePatternType["PREFIXED" if name.endswith("*") else "LITERAL"],
            ),
        )
        for operation, kind, names in rows
        for name in re.findall("`(.*?)`", names)
        if (operation, kind) != but
    ]
    anything = acl.ResourcePatternFilter(acl.ResourceType.ANY, None, acl.ACLResourcePatternType.ANY)
    hers = acl.ACLFilter(rights[0].principal, None, acl.ACLOperation.ANY, acl.ACLPermissionType.ANY, anything)
    with admin(owner) as client:
        client.delete_acls([hers])
        client.create_acls(rights)
        until(lambda: set(client.describe_acls(hers)[0]) == set(rights))


def test_the_documented_rights_are_enough_over_tls_with_topics_made_beforehand(secured, tmp_path):
    owner, user = secured
    owner.produce("posts", *crowd(), b"bad")
    owner.produce("follows", {"follower": "user2", "followee": "user1"})
    owner.produce(
        "users",
        {"type": "watch", "user": "user2", "other": "user3"},
        {"type": "home", "user": "user1", "lat": 48.86, "lon": 2.35},
        {"type": "forget", "user": "user0"},
    )
    grant(owner, WORKER)
    worker = user.worker(homes_interval=0.1)
    user.drain()
    assert_promises(owner)
    worker.wait_for("INFO homes:").stop()
    assert len(user.json("similar", "user1")) > 0
    user.run("rewind")
    user.run("rebuild", k=3)

    grant(owner, SENDER, "`dead-letters`")
    assert user.json("dead-letters", "resend", "--all")["resent"] == 1
    grant(owner, SENDER)
    (posts := tmp_path / "posts.csv").write_text("user,lat,lon\nann,1,2\n")
    assert user.json("send", posts)["posts"] == 1


def test_a_missing_right_or_topic_stops_a_worker_with_the_remedy(secured):
    owner, user = secured
    grant(owner, WORKER, but=("Read", "group"))
    assert re.search("cannot create the topic .*: create it first", last_words(user.worker()))
    ensure_topics(owner)
    assert re.search("denied access .*docs/operations.md", last_words(user.worker()))


def test_a_wrong_password_or_an_untrusted_server_is_named_and_no_secret_is(secured, redis):
    owner, user = secured
    grant(owner, WORKER)
    ensure_topics(owner)
    wrong, trusted = f"{SECRET}-wrong", user.values["redis_url"]
    workers = user.worker(kafka_password=wrong), user.worker(redis_url=redis(f"{user.namespace}:{wrong}"))
    assert "refused the login" in last_words(workers[0])
    assert "refused the user or password" in last_words(workers[1])

    for settings, said in (
        ({"redis_url": trusted.partition("?")[0]}, "not trusted: add .ssl_ca_certs"),
        ({"redis_url": trusted.replace("rediss", "http")}, "GEOKIN_REDIS_URL is not like"),
        ({"redis_url": f"redis://{HOST}:{free_port()}/{SECRET}@{HOST}"}, "percent-encode"),
        ({"redis_url": f"{trusted}&{SECRET}=1"}, "GEOKIN_REDIS_URL"),
        ({"namespace": "another"}, "denied access"),
    ):
        with pytest.raises(GeokinError, match=said) as caught:
            user.run("status", "--no-kafka", **settings)
        assert SECRET not in str(caught.value)
    with pytest.raises(GeokinError, match="not trusted: set GEOKIN_KAFKA_CA_FILE"):
        user.run("dead-letters", "list", kafka_ca_file=None)
    assert SECRET not in repr(user.settings)
