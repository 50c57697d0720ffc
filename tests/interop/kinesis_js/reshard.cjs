// Puts across a split and a merge, then prints "METHOD KEY DATA" for each record that it reads back.
// The client has its default settings, so it speaks HTTP/2. Usage: reshard.cjs STREAM
const { Kinesis, ResourceNotFoundException } = require("@aws-sdk/client-kinesis");
const assert = require("node:assert");

const kinesis = new Kinesis({});
const StreamName = process.argv[2];

async function put(round) {
  const Records = Array.from({ length: 100 }, (_, i) => ({
    PartitionKey: `key${i % 10}`,
    Data: Buffer.from(`${round * 11 + Math.floor(i / 10)}`),
  }));
  assert.equal((await kinesis.putRecords({ StreamName, Records })).FailedRecordCount, 0);
  for (let key = 0; key < 10; key++) {
    const Data = Buffer.from(`${round * 11 + 10}`);
    await kinesis.putRecord({ StreamName, PartitionKey: `key${key}`, Data });
  }
}

function print(method, records) {
  for (const record of records) {
    assert(Math.abs(record.ApproximateArrivalTimestamp - Date.now()) < 3600_000);
    console.log(method, record.PartitionKey, Buffer.from(record.Data).toString());
  }
}

async function poll(ShardId) {
  const start = { StreamName, ShardId, ShardIteratorType: "AT_TIMESTAMP", Timestamp: new Date(0) };
  let { ShardIterator } = await kinesis.getShardIterator(start);
  for (let behind = 1; behind > 0; ) {
    const page = await kinesis.getRecords({ ShardIterator, Limit: 30 });
    print("poll", page.Records);
    ShardIterator = page.NextShardIterator;
    behind = page.MillisBehindLatest;
  }
}

// A closed shard's subscription ends by itself. The open one's ends when its consumer goes.
async function subscribe(ConsumerARN, ShardId) {
  const StartingPosition = { Type: "TRIM_HORIZON" };
  const { EventStream } = await kinesis.subscribeToShard({ ConsumerARN, ShardId, StartingPosition });
  for await (const { SubscribeToShardEvent: event } of EventStream) {
    print("subscribe", event.Records);
    if (event.MillisBehindLatest === 0 && !event.ChildShards) {
      await kinesis.deregisterStreamConsumer({ ConsumerARN });
    }
  }
}

async function main() {
  await assert.rejects(kinesis.describeStream({ StreamName }), ResourceNotFoundException);
  await kinesis.createStream({ StreamName, ShardCount: 1 });
  await put(0);
  await kinesis.splitShard({
    StreamName,
    ShardToSplit: "shardId-000000000000",
    NewStartingHashKey: `${2n ** 127n}`,
  });
  await put(1);
  await kinesis.mergeShards({
    StreamName,
    ShardToMerge: "shardId-000000000001",
    AdjacentShardToMerge: "shardId-000000000002",
  });
  await put(2);

  const { StreamARN } = (await kinesis.describeStream({ StreamName })).StreamDescription;
  const { Consumer } = await kinesis.registerStreamConsumer({ StreamARN, ConsumerName: "js" });
  for (const { ShardId, SequenceNumberRange } of (await kinesis.listShards({ StreamName })).Shards) {
    await poll(ShardId);
    const ended = subscribe(Consumer.ConsumerARN, ShardId);
    const isClosed = SequenceNumberRange.EndingSequenceNumber;
    await (isClosed ? ended : assert.rejects(ended, { name: "ResourceNotFoundException" }));
  }
  kinesis.destroy();
}

main();
