import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;

/** A producer that sends for five minutes at most, and never retries, so that no failure is hidden. */
class Stream {
    private final BlockingQueue<String> groups = new LinkedBlockingQueue<>();
    private volatile Exception failure;
    private volatile int sent;

    Stream(String nameServers, String topic) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("streaming-producers");
        producer.setNamesrvAddr(nameServers);
        producer.setSendMsgTimeout(15000);
        producer.setRetryTimesWhenSendFailed(0);
        producer.setPollNameServerInterval(1000);
        producer.start();
        new Thread(() -> {
            try {
                for (; sent < 30000; sent++, Thread.sleep(10)) {
                    groups.add(producer.send(new Message(topic, new byte[1])).getMessageQueue().getBrokerName());
                }
                throw new IllegalStateException("the stream has ended");
            } catch (Exception e) {
                failure = e;
                groups.add("");
            }
        }).start();
    }

    /** Waits until so many further sends have gone to a group or, in a row, have not. It throws if any send has ever failed. */
    void await(String group, boolean reaches, int count) throws Exception {
        groups.clear();
        for (int seen = 0; seen < count && failure == null; ) {
            if (groups.take().equals(group) == reaches) {
                seen++;
            } else if (!reaches) {
                seen = 0;
            }
        }
        if (failure != null) {
            throw failure;
        }
        System.out.println("sent " + sent + " with no failure");
    }
}
