import io.cloudevents.CloudEvent;
import io.cloudevents.kafka.CloudEventDeserializer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Prints a topic's first record as the official CloudEvents SDK reads it. Arguments: brokers, topic. */
public class ReadCloudEvent {
    public static void main(String[] arguments) {
        Map<String, Object> settings = Map.of("bootstrap.servers", arguments[0], "auto.offset.reset", "earliest");
        try (KafkaConsumer<String, CloudEvent> consumer =
                new KafkaConsumer<>(settings, new StringDeserializer(), new CloudEventDeserializer())) {
            consumer.assign(List.of(new TopicPartition(arguments[1], 0)));
            CloudEvent event = consumer.poll(Duration.ofSeconds(30)).iterator().next().value();
            System.out.printf("%s|%s|%s|%s|%s|%s|%s|%s|%s%n", event.getSpecVersion(), event.getId(), event.getSource(),
                    event.getType(), event.getSubject(), event.getTime(), event.getDataContentType(),
                    event.getExtension("entityversion"), new String(event.getData().toBytes(), StandardCharsets.UTF_8));
        }
    }
}
