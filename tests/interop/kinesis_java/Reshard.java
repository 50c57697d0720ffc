// Puts across a split and a merge, then prints "METHOD KEY DATA" for each record that it reads back.
// Both clients have their default settings: CBOR, and HTTP/2 for the asynchronous one.
// Usage: Reshard.java STREAM
import java.math.BigInteger;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import software.amazon.awssdk.core.SdkBytes;
import software.amazon.awssdk.services.kinesis.KinesisAsyncClient;
import software.amazon.awssdk.services.kinesis.KinesisClient;
import software.amazon.awssdk.services.kinesis.model.*;
import software.amazon.awssdk.services.kinesis.model.Record;

public class Reshard {
    static final URI ENDPOINT = URI.create(System.getenv("AWS_ENDPOINT_URL"));
    static final KinesisClient sync = KinesisClient.builder().endpointOverride(ENDPOINT).build();
    static final KinesisAsyncClient async =
            KinesisAsyncClient.builder().endpointOverride(ENDPOINT).build();
    static final Instant started = Instant.now();
    static String stream;

    static void check(boolean holds, String what) {
        if (!holds) throw new AssertionError(what);
    }

    static void put(int round) {
        List<PutRecordsRequestEntry> records = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            SdkBytes data = SdkBytes.fromUtf8String("" + (round * 11 + i / 10));
            records.add(PutRecordsRequestEntry.builder().partitionKey("key" + i % 10).data(data).build());
        }
        var request = PutRecordsRequest.builder().streamName(stream).records(records).build();
        var reply = round == 1 ? async.putRecords(request).join() : sync.putRecords(request);
        check(reply.failedRecordCount() == 0 && reply.records().size() == 100, "a put failed");
        for (int i = 0; i < 10; i++) {
            String key = "key" + i;
            SdkBytes data = SdkBytes.fromUtf8String("" + (round * 11 + 10));
            sync.putRecord(r -> r.streamName(stream).partitionKey(key).data(data));
        }
    }

    static void print(String method, List<Record> records) {
        for (Record record : records) {
            Duration age = Duration.between(started, record.approximateArrivalTimestamp());
            check(age.abs().toHours() == 0, "a record arrived at " + record.approximateArrivalTimestamp());
            System.out.println(method + " " + record.partitionKey() + " " + record.data().asUtf8String());
        }
    }

    static void poll(String shard) {
        String iterator = sync.getShardIterator(r -> r.streamName(stream).shardId(shard)
                .shardIteratorType(ShardIteratorType.AT_TIMESTAMP).timestamp(started.minusSeconds(1)))
                .shardIterator();
        for (long behind = 1; behind > 0; ) {
            var page = sync.getRecords(GetRecordsRequest.builder().shardIterator(iterator).limit(30).build());
            print("poll", page.records());
            iterator = page.nextShardIterator();
            behind = page.millisBehindLatest();
        }
    }

    // A closed shard's subscription ends by itself; an open one's is left once it has caught up.
    static CompletableFuture<Void> subscribe(String consumer, Shard shard) {
        var caughtUp = new CompletableFuture<Void>();
        var handler = SubscribeToShardResponseHandler.builder().subscriber(item -> {
            var event = (SubscribeToShardEvent) item;
            print("subscribe", event.records());
            if (event.millisBehindLatest() == 0 && !event.hasChildShards()) caughtUp.complete(null);
        }).build();
        var ended = async.subscribeToShard(r -> r.consumerARN(consumer).shardId(shard.shardId())
                .startingPosition(p -> p.type(ShardIteratorType.TRIM_HORIZON)), handler);
        CompletableFuture.anyOf(caughtUp, ended).join();
        return ended;
    }

    static void run() {
        try {
            sync.describeStream(r -> r.streamName(stream));
            check(false, "the stream exists already");
        } catch (ResourceNotFoundException expected) {
            check(expected.getMessage().contains(stream), expected.getMessage());
        }
        sync.createStream(r -> r.streamName(stream).shardCount(1));
        put(0);
        sync.splitShard(r -> r.streamName(stream).shardToSplit("shardId-000000000000")
                .newStartingHashKey(BigInteger.TWO.pow(127).toString()));
        put(1);
        async.mergeShards(r -> r.streamName(stream).shardToMerge("shardId-000000000001")
                .adjacentShardToMerge("shardId-000000000002")).join();
        put(2);

        var description = sync.describeStream(r -> r.streamName(stream)).streamDescription();
        String consumer = sync.registerStreamConsumer(
                r -> r.streamARN(description.streamARN()).consumerName("java")).consumer().consumerARN();
        CompletableFuture<Void> last = null;
        for (Shard shard : sync.listShards(r -> r.streamName(stream)
                .streamCreationTimestamp(description.streamCreationTimestamp())).shards()) {
            poll(shard.shardId());
            last = subscribe(consumer, shard);
        }
        sync.deregisterStreamConsumer(r -> r.consumerARN(consumer));
        Throwable ending = last.handle((nothing, failure) -> failure).join();
        check(ending.getCause() instanceof ResourceNotFoundException, "it ended with " + ending);
    }

    public static void main(String[] arguments) {
        stream = arguments[0];
        try (sync; async) {
            run();
        }
    }
}
