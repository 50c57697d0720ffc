"""A real Kafka broker, and confluent-kafka's clients for it."""

import json
import os
import signal
import socket

from confluent_kafka import Producer
from confluent_kafka.admin import (
    AdminClient,
    NewPartitions,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from support.cluster import Service, free_port
from support.interop import jars
from support.network import make_certificate
from support.server import eventually, unique

PLAIN_USER, PLAIN_PASSWORD = "plain", "plain-password-for-tests"
CLUSTER_ID = "Y2FsdmUtdGVzdHMta2FmaQ"
LOGIN = "org.apache.kafka.common.security"

PROPERTIES = """
process.roles=broker,controller
node.id=1
log.dirs={folder}/data
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listeners={listeners},CONTROLLER://127.0.0.1:{controller}
advertised.listeners={listeners}
listener.security.protocol.map=CONTROLLER:PLAINTEXT,OPEN:PLAINTEXT,SASL:SASL_SSL,MUTUAL:SSL
ssl.keystore.type=PEM
ssl.keystore.location={folder}/keystore.pem
listener.name.mutual.ssl.client.auth=required
ssl.truststore.type=PEM
ssl.truststore.location={folder}/client.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl.plain.sasl.jaas.config={login}.plain.PlainLoginModule required {user};
listener.name.sasl.scram-sha-256.sasl.jaas.config={login}.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config={login}.scram.ScramLoginModule required;
auto.create.topics.enable=true
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.backoff.ms=100
log.cleaner.dedupe.buffer.size=4194304
num.network.threads=1
num.io.threads=2
"""


class Broker(Service):
    """It listens openly at `address`, for TLS with SASL, and for TLS with a client certificate."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        super().__init__()
        self.address = f"127.0.0.1:{self.port}"
        self.sasl_address = f"127.0.0.1:{free_port()}"
        self.mutual_address = f"127.0.0.1:{free_port()}"
        self.settings = {"bootstrap.servers": self.address, "log_level": 0}
        self.settings["reconnect.backoff.max.ms"] = 200

    def install(self):
        self.class_path = os.pathsep.join(jars("kafka"))

    def prepare(self):
        self.certificate, key = make_certificate(self.folder, "broker")
        self.client_certificate, self.client_key = make_certificate(self.folder, "client")
        (self.folder / "keystore.pem").write_text(key.read_text() + self.certificate.read_text())
        listeners = {"OPEN": self.address, "SASL": self.sasl_address, "MUTUAL": self.mutual_address}
        properties = PROPERTIES.format(
            folder=self.folder,
            controller=free_port(),
            listeners=",".join(f"{name}://{address}" for name, address in listeners.items()),
            login=LOGIN,
            user=f'user_{PLAIN_USER}="{PLAIN_PASSWORD}"',
        )
        (self.folder / "server.properties").write_text(properties)
        # This is all that Kafka's formatting tool would leave, and it saves starting a JVM.
        (self.folder / "data").mkdir()
        identity = f"version=1\nnode.id=1\ncluster.id={CLUSTER_ID}\n"
        (self.folder / "data" / "meta.properties").write_text(identity)
        self.admin = AdminClient(self.settings)

    def command(self):
        flags = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        flags.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        return ["java", *flags, "-cp", self.class_path, "kafka.Kafka", "server.properties"]

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def set_password(self, user, mechanism, password):
        info = ScramCredentialInfo(ScramMechanism[mechanism.replace("-", "_")], 4096)
        change = UserScramCredentialUpsertion(user, info, password.encode())
        self.admin.alter_user_scram_credentials([change])[user].result()


class Topic:
    def __init__(self, broker, partitions=1, **config):
        self.broker = broker
        self.name = unique("topic")
        self.url = f"kafka://{broker.address}/{self.name}"
        self.create(partitions, **config)

    def create(self, partitions, **config):
        config = {name.replace("_", "."): value for name, value in config.items()}
        wanted = NewTopic(self.name, partitions, config=config)
        self.broker.admin.create_topics([wanted])[self.name].result()
        self.await_partitions(partitions)

    def grow(self, partitions):
        wanted = NewPartitions(self.name, partitions)
        self.broker.admin.create_partitions([wanted])[self.name].result()
        self.await_partitions(partitions)

    def await_partitions(self, count):
        """Waits until the broker agrees with the controller, and starts a producer that does."""

        def listed():
            found = self.broker.admin.list_topics(timeout=60).topics.get(self.name)
            return len(found.partitions) if found else 0

        eventually(lambda: listed() == count)
        self.partitions = count
        self.producer = self.new_producer()

    def delete(self):
        self.broker.admin.delete_topics([self.name])[self.name].result()
        self.await_partitions(0)

    def new_producer(self, **settings):
        settings = {name.replace("_", "."): value for name, value in settings.items()}
        return Producer(self.broker.settings | {"enable.idempotence": True} | settings)

    def send(self, ids, producer=None, **more):
        """Spreads rows over the partitions, and waits until the broker has them."""
        records = [(None, json.dumps({"id": i, **more}), i % self.partitions) for i in ids]
        self.send_raw(records, producer)

    def send_raw(self, records, producer=None):
        """Each is a key, a value and a partition."""
        producer = self.producer if producer is None else producer
        outcomes = []
        for key, value, partition in records:
            producer.produce(self.name, value, key, partition, lambda e, _: outcomes.append(e))
        producer.flush(120)
        # Comparing a KafkaError with None leaves a stray exception, so they go by their text.
        errors = [str(error) for error in outcomes]
        assert errors == ["None"] * len(records), self.broker.log[-4000:]
