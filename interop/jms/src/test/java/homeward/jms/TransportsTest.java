package homeward.jms;

import static homeward.support.JmsApp.textOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import homeward.support.Homeward;
import jakarta.jms.JMSException;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TransportsTest {
    @RegisterExtension
    static final Certificate certificate = new Certificate();

    @RegisterExtension
    static final Homeward plain = new Homeward();

    @RegisterExtension
    static final Homeward encrypted = new Homeward(certificate.brokerYaml());

    @ParameterizedTest
    @ValueSource(strings = {"amqps", "amqpws", "amqpwss"})
    void small_and_large_messages_go_there_and_back_over(String scheme) throws Exception {
        var app = plain.jmsAt(url(scheme) + (scheme.equals("amqpws") ? "" : "?" + certificate.trustOptions()));
        var bytes = new byte[5 << 20];
        new Random(1).nextBytes(bytes);
        var large = app.session.createBytesMessage();
        large.writeBytes(bytes);

        app.send(scheme, large);
        app.send(scheme, "small");

        assertThat(app.receive(scheme).getBody(byte[].class)).isEqualTo(bytes);
        assertThat(textOf(app.receive(scheme))).isEqualTo("small");
    }

    @ParameterizedTest
    @ValueSource(strings = {"amqps", "amqpwss"})
    void a_client_that_does_not_trust_the_certificate_fails_to_connect_over(String scheme) throws Exception {
        assertThatThrownBy(() -> plain.jmsAt(url(scheme)))
                .isInstanceOf(JMSException.class)
                .hasStackTraceContaining("SSLHandshakeException");

        plain.jmsAt(url(scheme) + "?" + certificate.trustOptions());
    }

    @Test
    void a_client_without_TLS_fails_at_once_on_the_encrypted_port() {
        assertThatThrownBy(() -> plain.jmsAt(url("amqps").replace("amqps:", "amqp:") + "?jms.connectTimeout=120000"))
                .isInstanceOf(JMSException.class);
    }

    private static String url(String scheme) {
        var url = switch (scheme) {
            case "amqps" -> encrypted.broker().url();
            case "amqpwss" -> encrypted.broker().webSocketUrl();
            default -> plain.broker().webSocketUrl();
        };
        assertThat(url).startsWith(scheme + "://");
        return url;
    }
}
