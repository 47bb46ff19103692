package homeward.jms.cluster;

import static homeward.jms.cluster.Scenarios.engineOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import homeward.support.Cluster;
import homeward.support.NatsCluster;
import jakarta.jms.JMSException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("nats")
class NatsClusterTest implements ReplyScenarios, TargetingScenarios, AsOnOneEngineScenarios, MovingScenarios {
    @RegisterExtension
    static final Cluster cluster = new NatsCluster(DEFINITIONS);

    @Override
    public Cluster cluster() {
        return cluster;
    }

    @Test
    void a_plain_URL_does_not_follow_the_redirect_to_another_process() throws Exception {
        assertThat(engineOf(on("C", "amqp.vhost=C"))).isEqualTo("C");
        assertThatThrownBy(() -> on("A", "amqp.vhost=C"))
                .isInstanceOf(JMSException.class)
                .hasMessageContaining("amqp:connection:redirect");
    }
}
