import java.util.Scanner;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.ConsumeOrderlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.listener.MessageListenerOrderly;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.client.producer.SendStatus;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageExt;

/**
 * Takes lines of "KIND NAME NAMESERVERS TOPIC", each of which starts a client with its default settings. The line
 * "stop" stops the producers. It prints "sent NAME NUMBER START END OK" for each send, with times in milliseconds,
 * and "got NAME SENDER NUMBER TIME" for each message that is consumed. A producer sends for 1,000 s at most.
 * The kinds "poll" and "hurry" ask for routes each second, and "hurry" sends 500 messages a second instead of 20.
 */
public class Steady {
    interface Send {
        SendResult send(Message message) throws Exception;
    }

    private static final int SENDING_MILLIS = 1_000_000;
    private static final ExecutorService threads = Executors.newCachedThreadPool();
    private static volatile boolean stopped;

    public static void main(String[] args) throws Exception {
        for (Scanner in = new Scanner(System.in); in.hasNext(); ) {
            String kind = in.next();
            if (kind.equals("stop")) {
                stopped = true;
            } else if (kind.startsWith("consume")) {
                consume(kind, in.next(), in.next(), in.next());
            } else {
                produce(kind, in.next(), in.next(), in.next());
            }
        }
        System.exit(0);
    }

    private static void produce(String kind, String name, String nameServers, String topic) throws Exception {
        DefaultMQProducer producer = kind.equals("transact") ? transactional(name) : new DefaultMQProducer(name);
        producer.setInstanceName(name);
        producer.setNamesrvAddr(nameServers);
        if (kind.equals("poll") || kind.equals("hurry")) {
            producer.setPollNameServerInterval(1000);
        }
        producer.start();
        Send send = switch (kind) {
            case "transact" -> message -> producer.sendMessageInTransaction(message, null);
            case "order" -> message -> producer.send(message, (queues, m, key) -> queues.get(0), null);
            default -> producer::send;
        };
        AtomicInteger next = new AtomicInteger();
        int periodMillis = kind.equals("hurry") ? 2 : 50;
        Executors.newSingleThreadScheduledExecutor().scheduleAtFixedRate(() -> {
            if (stopped || next.get() >= SENDING_MILLIS / periodMillis) {
                return;
            }
            if (!kind.equals("order")) { // A send that hangs holds up no other.
                int number = next.getAndIncrement();
                threads.execute(() -> attempt(send, name, topic, number));
            } else if (attempt(send, name, topic, next.get())) { // The client never repeats an ordered send itself.
                next.incrementAndGet();
            }
        }, 0, periodMillis, TimeUnit.MILLISECONDS);
    }

    private static boolean attempt(Send send, String name, String topic, int number) {
        long start = System.currentTimeMillis();
        boolean ok = false;
        try {
            ok = send.send(new Message(topic, (name + " " + number).getBytes())).getSendStatus() == SendStatus.SEND_OK;
        } catch (Exception e) {
            System.out.println("failure " + name + " " + String.valueOf(e.getCause() == null ? e : e.getCause()).split("\n")[0]);
        }
        System.out.println("sent " + name + " " + number + " " + start + " " + System.currentTimeMillis() + " " + ok);
        return ok;
    }

    /** Of four transactions it rolls one back, commits two, and commits one only when the broker asks. */
    private static TransactionMQProducer transactional(String name) {
        TransactionMQProducer producer = new TransactionMQProducer(name);
        producer.setTransactionListener(new TransactionListener() {
            public LocalTransactionState executeLocalTransaction(Message message, Object argument) {
                return numberOf(message) % 4 == 1 ? LocalTransactionState.UNKNOW : decide(message);
            }

            public LocalTransactionState checkLocalTransaction(MessageExt message) {
                return decide(message);
            }
        });
        return producer;
    }

    private static LocalTransactionState decide(Message message) {
        return numberOf(message) % 4 == 0 ? LocalTransactionState.ROLLBACK_MESSAGE : LocalTransactionState.COMMIT_MESSAGE;
    }

    private static int numberOf(Message message) {
        return Integer.parseInt(new String(message.getBody()).split(" ")[1]);
    }

    private static void consume(String kind, String name, String nameServers, String topic) throws Exception {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(name);
        consumer.setInstanceName(name);
        consumer.setNamesrvAddr(nameServers);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.subscribe(topic, "*");
        if (kind.equals("consumeInOrder")) {
            consumer.registerMessageListener((MessageListenerOrderly) (messages, context) -> {
                messages.forEach(message -> report(name, message));
                return ConsumeOrderlyStatus.SUCCESS;
            });
        } else {
            consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
                messages.forEach(message -> report(name, message));
                return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
            });
        }
        consumer.start();
    }

    private static void report(String name, Message message) {
        System.out.println("got " + name + " " + new String(message.getBody()) + " " + System.currentTimeMillis());
    }
}
