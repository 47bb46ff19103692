package example;

import jakarta.jms.ConnectionFactory;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.ApplicationRunner;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.jms.annotation.JmsListener;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.jms.core.JmsTemplate;

@SpringBootApplication
public class QuotesApplication {
    public static void main(String[] args) {
        SpringApplication.run(QuotesApplication.class, args);
    }

    @Bean
    ConnectionFactory connectionFactory(@Value("${broker.url}") String url) {
        return new CachingConnectionFactory(new JmsConnectionFactory(url));
    }

    @JmsListener(destination = "quotes")
    String quote(String item) {
        return item + " costs " + item.length();
    }

    @Bean
    ApplicationRunner askForTea(JmsTemplate jms) {
        return args -> {
            var reply = jms.sendAndReceive("quotes", session -> session.createTextMessage("tea"));
            System.out.println(reply == null ? "no reply" : reply.getBody(String.class));
        };
    }
}
