import com.standardwebhooks.Webhook;
import com.standardwebhooks.exceptions.WebhookVerificationException;
import java.net.http.HttpHeaders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Prints y or n for each request and secret, as Standard Webhooks' verifier judges them. Arguments: a file with a line of
 * id, timestamp, signature and body for each request, with tabs between them; then the secrets.
 */
public class VerifyWebhooks {
    public static void main(String[] arguments) throws Exception {
        for (String line : Files.readAllLines(Path.of(arguments[0]))) {
            String[] parts = line.split("\t", 4);
            HttpHeaders headers = HttpHeaders.of(Map.of("webhook-id", List.of(parts[0]), "webhook-timestamp",
                    List.of(parts[1]), "webhook-signature", List.of(parts[2])), (name, value) -> true);
            for (int i = 1; i < arguments.length; i++) {
                try {
                    new Webhook(arguments[i]).verify(parts[3], headers.map());
                    System.out.print('y');
                } catch (WebhookVerificationException refusal) {
                    System.out.print('n');
                }
            }
            System.out.print(' ');
        }
    }
}
