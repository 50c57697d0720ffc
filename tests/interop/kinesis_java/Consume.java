// Consumes a stream with the Kinesis Client Library, printing "kcl KEY DATA" for each record.
// Usage: Consume.java STREAM DYNAMODB_URL fan-out|polling RECORD_COUNT
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.CountDownLatch;
import software.amazon.awssdk.services.cloudwatch.CloudWatchAsyncClient;
import software.amazon.awssdk.services.dynamodb.DynamoDbAsyncClient;
import software.amazon.awssdk.services.kinesis.KinesisAsyncClient;
import software.amazon.kinesis.common.*;
import software.amazon.kinesis.coordinator.Scheduler;
import software.amazon.kinesis.exceptions.*;
import software.amazon.kinesis.lifecycle.events.*;
import software.amazon.kinesis.processor.*;
import software.amazon.kinesis.retrieval.polling.PollingConfig;

public class Consume implements ShardRecordProcessor {
    static CountDownLatch remaining;

    public void initialize(InitializationInput input) {}

    public void leaseLost(LeaseLostInput input) {}

    public void shutdownRequested(ShutdownRequestedInput input) {}

    public void processRecords(ProcessRecordsInput input) {
        for (var record : input.records()) {
            System.out.println("kcl " + record.partitionKey() + " " + StandardCharsets.UTF_8.decode(record.data()));
            remaining.countDown();
        }
        checkpoint(input.checkpointer());
    }

    public void shardEnded(ShardEndedInput input) {
        checkpoint(input.checkpointer());
    }

    static void checkpoint(RecordProcessorCheckpointer checkpointer) {
        try {
            checkpointer.checkpoint();
        } catch (InvalidStateException | ShutdownException failure) {
            throw new IllegalStateException(failure);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        String stream = arguments[0];
        remaining = new CountDownLatch(Integer.parseInt(arguments[3]));
        URI calve = URI.create(System.getenv("AWS_ENDPOINT_URL"));
        var kinesis = KinesisClientUtil.createKinesisAsyncClient(
                KinesisAsyncClient.builder().endpointOverride(calve));
        var dynamo = DynamoDbAsyncClient.builder().endpointOverride(URI.create(arguments[1])).build();
        var cloudWatch = CloudWatchAsyncClient.builder().endpointOverride(calve).build();
        var oldest = InitialPositionInStreamExtended.newInitialPosition(InitialPositionInStream.TRIM_HORIZON);
        var configs = new ConfigsBuilder(new SingleStreamTracker(stream, oldest), stream, kinesis,
                dynamo, cloudWatch, "worker", Consume::new);

        // Short intervals, so that the test does not take minutes.
        var leases = configs.leaseManagementConfig().failoverTimeMillis(2000).shardSyncIntervalMillis(1000);
        var coordinator = configs.coordinatorConfig().parentShardPollIntervalMillis(100)
                .shardConsumerDispatchPollIntervalMillis(100);
        // Worker metrics would ask EC2's metadata address what kind of machine this is.
        leases.workerUtilizationAwareAssignmentConfig().disableWorkerMetrics(true);
        var retrieval = configs.retrievalConfig();
        if (arguments[2].equals("polling")) {
            retrieval.retrievalSpecificConfig(new PollingConfig(stream, kinesis));
        }

        new Thread(new Scheduler(configs.checkpointConfig(), coordinator, leases,
                configs.lifecycleConfig(), configs.metricsConfig(), configs.processorConfig(), retrieval))
                .start();
        remaining.await();
        Runtime.getRuntime().halt(0);
    }
}
